// time_library auto|rbf|ink COLUMNS < NUMBERS, where each row ends with its label, 0 or 1.
// Prints the seconds to fit, to predict every row, and to predict one. See interfaces.py.
#include <lusi/auto_classifier.h>
#include <lusi/lusi_model.h>

#include <chrono>
#include <iostream>
#include <iterator>

namespace {

double best_seconds(const std::function<void()>& work) {
  double best = lusi::kInfinity;
  for (double total = 0; total < 0.3;) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
    best = std::min(best, taken.count());
    total += taken.count();
  }
  return best;
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const std::string kind = argv[1];
  const lusi::Index columns = std::stol(argv[2]);
  std::ios::sync_with_stdio(false);
  const std::vector<double> numbers(std::istream_iterator<double>(std::cin), {});
  const auto rows =
      lusi::RowMatrix::Map(numbers.data(), std::ssize(numbers) / (columns + 1), columns + 1);
  const lusi::Dataset data{lusi::Table(rows.leftCols(columns)), rows.col(columns), {"0", "1"}};
  const lusi::Table first = data.table.take({0});

  lusi::LusiOptions options;
  options.kernel = kind == "ink" ? lusi::KernelKind::ink : lusi::KernelKind::rbf;
  std::unique_ptr<lusi::Model> model;
  std::cout << best_seconds([&] {
    if (kind == "auto") {
      model = std::make_unique<lusi::AutoModel>(lusi::fit_auto(data).model);
    } else {
      model = std::make_unique<lusi::LusiModel>(lusi::fit_lusi(data, options));
    }
  }) << ' ';
  std::cout << best_seconds([&] { model->predict(data.table); }) << ' ';
  std::cout << best_seconds([&] { model->predict(first); }) << '\n';
}
