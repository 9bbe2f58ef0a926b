#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

#include "lusi/theory/srm.h"
#include "theory/checks.h"

namespace lusi::theory {
namespace {

constexpr int kMaxHalvings = 24;

// The cell of row i, as one bit for each halving; -1 outside the box.
Index cell_of(const Rows& x, Index i, const Vector& low, const Vector& high, int halvings) {
  for (Index j = 0; j < x.cols(); ++j) {
    if (x(i, j) < low[j] || x(i, j) > high[j]) return -1;
  }
  Index cell = 0;
  for (int halving = 0; halving < halvings; ++halving) {
    const Index j = halving % x.cols();
    const Index parts = Index{2} << (halving / x.cols());
    const double place = (x(i, j) - low[j]) / (high[j] - low[j]) * static_cast<double>(parts);
    cell = 2 * cell + std::min(static_cast<Index>(place), parts - 1) % 2;
  }
  return cell;
}

// The likeliest histogram in which every cell has at least the mass `least` gives a cell of c rows
// max(least, c * share). `cells` counts the cells by their rows.
double share_of_a_row(const std::map<Index, double>& cells, double rows, double least) {
  double mass = 1;
  for (const auto& [count, number] : cells) {
    if (static_cast<double>(count) * mass >= least * rows) break;
    mass -= number * least;
    rows -= number * static_cast<double>(count);
  }
  return mass / rows;
}

}  // namespace

Structure histogram_densities(const Rows& x, const std::optional<RowMatrix>& support,
                              int max_halvings, std::optional<double> ceiling) {
  require_numbers(x, "X");
  require(x.rows() >= 2, "a density needs at least 2 rows");
  require(max_halvings >= 0 && max_halvings <= kMaxHalvings, "the halvings must be from 0 to ",
          kMaxHalvings, ", not ", max_halvings);
  require(support || !ceiling, "the guaranteed risk of a density needs the support: the least and ",
          "greatest possible x");
  Vector low = x.colwise().minCoeff();
  Vector high = x.colwise().maxCoeff();
  if (support) {
    require(support->cols() == 2 && (support->rows() == 1 || support->rows() == x.cols()),
            "the support must be one pair (low, high), or one for each column");
    low = support->col(0).replicate(x.cols() / support->rows(), 1);
    high = support->col(1).replicate(x.cols() / support->rows(), 1);
  }
  double log_volume = 0;
  for (Index j = 0; j < x.cols(); ++j) {
    require(low[j] < high[j] && std::isfinite(high[j] - low[j]), "the support of column ", j + 1,
            " must have a positive, finite length, not run from ", low[j], " to ", high[j]);
    log_volume += std::log(high[j] - low[j]);
  }
  const auto rows = static_cast<double>(x.rows());
  const double greatest_loss = ceiling.value_or(log_volume + std::log(rows));
  require(greatest_loss > log_volume + 1e-9, "the ceiling must be above ", log_volume,
          ", the loss of the uniform density on the support, not ", greatest_loss);
  Indices finest(x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    finest[i] = cell_of(x, i, low, high, max_halvings);
    require(finest[i] >= 0, "row ", i + 1, " lies outside the support");
  }

  Structure structure;
  for (int halvings = 0; halvings <= max_halvings; ++halvings) {
    Indices counts(Index{1} << halvings);
    for (const Index cell : finest) ++counts[cell >> (max_halvings - halvings)];
    std::map<Index, double> cells;
    for (const Index count : counts) ++cells[count];

    const double log_cell = log_volume - halvings * std::numbers::ln2;
    const double least = std::exp(log_cell - greatest_loss);
    const auto loss = [=](Index count, double share) {
      const double mass = std::min(static_cast<double>(count) * share, 1.0);
      return std::min(greatest_loss, log_cell - std::log(mass));
    };
    const double share = share_of_a_row(cells, rows, least);
    Losses losses{0, kInfinity, -kInfinity};
    double left_out = 0;
    for (const auto& [count, number] : cells) {
      if (count == 0) continue;
      const double weight = number * static_cast<double>(count) / rows;
      const double own = loss(count, share);
      losses = {losses.mean + weight * own, own, std::max(losses.greatest, own)};
      std::map<Index, double> without = cells;
      --without[count];
      ++without[count - 1];
      left_out += weight * loss(count - 1, share_of_a_row(without, rows - 1, least));
    }

    const auto predict = [=](const Rows& at) {
      require_columns(at, low.size());
      Vector densities(at.rows());
      for (Index i = 0; i < at.rows(); ++i) {
        const Index cell = cell_of(at, i, low, high, halvings);
        densities[i] = cell < 0 ? 0 : std::exp(-loss(counts[cell], share));
      }
      return densities;
    };
    structure.push_back({.name = text(counts.size(), halvings == 0 ? " cell" : " cells"),
                         .vc_dimension = static_cast<double>(counts.size()),
                         .losses = losses,
                         .leave_one_out = left_out,
                         .loss_floor = log_cell,
                         .predict = predict});
  }
  return structure;
}

}  // namespace lusi::theory
