// The tilt is solved on a thinned set of rows, weighted to stand for all of them. A pass over all
// rows then measures what the thinning hides,
//
//     remainder = (sum over all rows) - (sum over the thinned set) of weight * psi * (label - p),
//
// which is added to the targets of the next solve. At the fixed point the invariants hold on all
// rows. Each pass shrinks the error by the relative error of the thinned set's Hessian, so rare
// groups are kept whole.
#include "lusi/streamed_tilt.h"

#include <algorithm>
#include <cmath>

#include "invariants/targets.h"
#include "lusi/errors.h"
#include "lusi/random.h"

namespace lusi {
namespace {

constexpr double kThinnedRows = 100'000;
constexpr double kLeastRowsOfTermAndClass = 200;
constexpr double kTolerance = 1e-9;  // in the mean
constexpr int kMaxPasses = 60;

// Rows in terms of the model's columns.
struct Block {
  RowMatrix cells;
  Vector targets;
  Vector weights;
  Matrix probabilities;

  Index label(Index i) const { return static_cast<Index>(targets[i]); }

  Block take(const Indices& rows) const {
    return {take_rows(cells, rows), take_rows(targets, rows), take_rows(weights, rows),
            take_rows(probabilities, rows)};
  }
};

using Pass = std::function<void(const std::function<void(const Block&)>&)>;

Block join(const std::vector<Block>& parts) {
  Index n = 0;
  for (const Block& part : parts) n += part.cells.rows();
  Block whole{RowMatrix(n, parts[0].cells.cols()), Vector(n), Vector(n),
              Matrix(n, parts[0].probabilities.cols())};
  Index begin = 0;
  for (const Block& part : parts) {
    const Index count = part.cells.rows();
    whole.cells.middleRows(begin, count) = part.cells;
    whole.targets.segment(begin, count) = part.targets;
    whole.weights.segment(begin, count) = part.weights;
    whole.probabilities.middleRows(begin, count) = part.probabilities;
    begin += count;
  }
  return whole;
}

// Keeps each row with a chance that grows with its weight and with the rarity of its class in any
// of its terms, and divides its weight by that chance.
Block thin(const Pass& pass, const TiltOptions& options, const TrainingSet& sample) {
  const auto bound =
      PredicateSet::bind(options.invariants, sample.columns, sample.cells, sample.weights);
  const Index terms = std::ssize(bound.terms);
  Matrix masses = Matrix::Zero(terms, std::ssize(sample.classes));
  double total = 0;
  pass([&](const Block& block) {
    total += block.weights.sum();
    const auto columns = bound.evaluate_sparse(block.cells);
    for (Index j = 0; j < terms; ++j) {
      for (std::size_t k = 0; k < columns[j].rows.size(); ++k) {
        const Index i = columns[j].rows[k];
        masses(j, block.label(i)) += block.weights[i] * std::abs(columns[j].values[k]);
      }
    }
  });

  const double quota = std::max(kLeastRowsOfTermAndClass, kThinnedRows / masses.size());
  const auto partitions = [&](const Predicate& predicate) {
    return predicate.kind == PredicateKind::group && !predicate.level &&
           predicate.columns[0].find('=') == std::string::npos;
  };
  const auto partition_count = std::ranges::count_if(options.invariants, partitions);
  Random random{0};
  std::vector<Block> parts;
  pass([&](const Block& block) {
    const Index n = block.cells.rows();
    Vector chances = Vector::Constant(n, kThinnedRows / total);
    Indices memberships(n);
    const auto columns = bound.evaluate_sparse(block.cells);
    for (Index j = 0; j < terms; ++j) {
      const bool is_part = partitions(options.invariants[bound.terms[j].source]);
      for (std::size_t k = 0; k < columns[j].rows.size(); ++k) {
        const Index i = columns[j].rows[k];
        const double share = std::abs(columns[j].values[k]) / masses(j, block.label(i));
        chances[i] = std::fmax(chances[i], quota * share);
        memberships[i] += is_part;
      }
    }
    Indices kept;
    for (Index i = 0; i < n; ++i) {
      // A row in no group is in one so rare that the sample lacks it.
      const bool unplaced = memberships[i] < partition_count;
      chances[i] = unplaced ? 1 : std::min(chances[i] * block.weights[i], 1.0);
      if (random.uniform() < chances[i] && block.weights[i] > 0) kept.push_back(i);
    }
    Block& part = parts.emplace_back(block.take(kept));
    part.weights.array() /= take_rows(chances, kept).array();
  });
  return join(parts);
}

// Sums of weight * psi * value, with a row for each term and a column for each class.
struct Sums {
  Vector masses;  // of weight * |psi|
  Matrix observed;
  Matrix before;
  Matrix fitted;

  explicit Sums(const Tilt& tilt)
      : masses(Vector::Zero(tilt.multipliers.rows())),
        observed(Matrix::Zero(tilt.multipliers.rows(), tilt.multipliers.cols())),
        before(observed),
        fitted(observed) {}

  void add(const Block& block, const Tilt& tilt) {
    Matrix tilted = block.probabilities;
    tilt.apply(block.cells, tilted);
    const auto columns = tilt.predicates.evaluate_sparse(block.cells);
    for (Index j = 0; j < masses.size(); ++j) {
      masses[j] += mass_of(columns[j], block.weights);
      for (std::size_t k = 0; k < columns[j].rows.size(); ++k) {
        const Index i = columns[j].rows[k];
        const double value = block.weights[i] * columns[j].values[k];
        observed(j, block.label(i)) += value;
        for (Index c = 0; c < tilted.cols(); ++c) {
          before(j, c) += value * block.probabilities(i, c);
          fitted(j, c) += value * tilted(i, c);
        }
      }
    }
  }
};

// Restates the thinned set's evidence as that of all rows.
void report_on_all(const Sums& all, const Sums& thinned, std::vector<InvariantFit>& invariants) {
  const Index classes = all.observed.cols();
  auto invariant = invariants.begin();
  for (Index j = 0; j < all.masses.size(); ++j) {
    const double scale = thinned.masses[j] / all.masses[j];
    for (Index c = classes == 2; c < classes; ++c, ++invariant) {
      const double softening = (invariant->target - invariant->observed) * scale;
      invariant->observed = all.observed(j, c) / all.masses[j];
      invariant->target = invariant->observed + softening;
      invariant->before = all.before(j, c) / all.masses[j];
      invariant->fitted = all.fitted(j, c) / all.masses[j];
      invariant->delta *= scale;
    }
  }
}

}  // namespace

TiltFit fit_streamed_tilt(const TiltOptions& options, const TrainingSet& sample,
                          const PredictedBlocks& blocks, const Execution& execution) {
  options.check(sample);
  require(std::ranges::none_of(options.invariants, &Predicate::states_rates),
          "a stated prevalence holds in the population, not on these rows");
  if (options.invariants.empty()) return {};
  const Pass pass = [&](const auto& take) {
    blocks([&](const Dataset& data, const Matrix& probabilities) {
      const Index n = data.table.rows();
      require(data.classes == sample.classes && probabilities.rows() == n &&
                  probabilities.cols() == std::ssize(data.classes),
              "a block's classes or probabilities do not match the sample's classes");
      execution.check();
      take({Recoder(data.table, sample.columns).read(0, n), data.targets,
            data.weights.size() > 0 ? data.weights : Vector::Ones(n), probabilities});
    });
  };
  const Block thinned = thin(pass, options, sample);
  TrainingSet set = sample;
  set.cells = thinned.cells;
  set.targets = thinned.targets;
  set.weights = thinned.weights;

  Remainder remainder;
  for (int round = 0; round < kMaxPasses; ++round) {
    TiltFit fit = fit_tilt(
        options, set, {}, [&](const Rows&) { return thinned.probabilities; }, execution, remainder);
    Sums part(fit.tilt);
    Sums all(fit.tilt);
    part.add(thinned, fit.tilt);
    pass([&](const Block& block) { all.add(block, fit.tilt); });
    const Matrix hidden = (all.observed - all.fitted) - (part.observed - part.fitted);
    if (round > 0 && ((hidden - remainder.sums).cwiseAbs().rowwise().maxCoeff().array() <=
                      kTolerance * all.masses.array())
                         .all()) {
      report_on_all(all, part, fit.invariants);
      return fit;
    }
    remainder = {hidden, all.masses.cwiseQuotient(part.masses)};
  }
  throw InfeasibleError("the invariants could not be met on all rows in ", kMaxPasses,
                        " passes; drop one, or allow them a delta");
}

}  // namespace lusi
