// Fits a model to a made-up trial in which the chance of recovery rises with the dose, holds each
// ward to its observed rate, saves the model to the file named first, and scores new rows with it.
#include <lusi/lusi_model.h>
#include <lusi/random.h>

#include <iostream>

int main(int argc, char** argv) try {
  // A categorical cell is a position in its column's levels. A missing cell is NaN.
  const std::vector<lusi::Column> columns{{"dose"}, {"ward", {{"east", "west"}}}};
  lusi::Random random({1});
  lusi::RowMatrix cells(400, 2);
  lusi::Vector recovered(400);
  for (int i = 0; i < 400; ++i) {
    cells.row(i) << 50 * random.uniform(), i % 2;
    recovered[i] = random.uniform() < 0.1 + cells(i, 0) / 70;
  }

  lusi::LusiOptions options;
  options.invariants = {lusi::Predicate::parse("group:ward")};
  const lusi::LusiModel fitted =
      lusi::fit_lusi({{columns, cells}, recovered, {"no", "yes"}}, options);
  if (fitted.summary.status != lusi::FitStatus::solved) return 1;
  for (const lusi::InvariantReport& report : fitted.summary.invariants) {
    std::cout << report.name << ": observed " << report.observed << ", fitted " << report.fitted
              << '\n';
  }

  // Model::load opens any model, also one fitted in Python or by the command.
  const char* path = argc > 1 ? argv[1] : "trial.lusi";
  fitted.save(path);
  const auto model = lusi::Model::load(path);
  const lusi::Table patients(columns, lusi::RowMatrix{{5, 0}, {45, 1}});
  std::cout << "P(no), P(yes) at doses 5 and 45:\n" << model->predict(patients) << '\n';
} catch (const lusi::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
