// score MODEL < ROWS: prints the probabilities for rows of numbers.
#include <lusi/model.h>

#include <iostream>
#include <iterator>

int main(int /*argc*/, char** argv) {
  const auto model = lusi::Model::load(argv[1]);
  const std::vector<double> numbers(std::istream_iterator<double>(std::cin), {});
  const lusi::Index width = std::ssize(model->columns);
  const auto cells = lusi::RowMatrix::Map(numbers.data(), std::ssize(numbers) / width, width);
  std::cout.precision(17);
  std::cout << model->predict({model->columns, cells}) << '\n';
}
