#include "study/truth.h"

#include <cmath>
#include <utility>

#include "lusi/distributions.h"
#include "study/records.h"

namespace lusi::study {
namespace {

constexpr int kFirstPieces = 128;  // a feature much narrower than one of them can go unseen
constexpr double kFinest = 1e-12;  // the width to which a jump is located

Matrix read_points(const Record& setting, std::string_view name) {
  auto points = from_record<Matrix>(setting, name);
  require(points.rows() >= 2 && points.cols() == 2 && points.allFinite(), name,
          " must be two or more points [x, value]");
  bool rising = points(0, 0) == 0 && points(points.rows() - 1, 0) == 1;
  for (Index i = 1; i < points.rows(); ++i) rising = rising && points(i, 0) > points(i - 1, 0);
  require(rising, "the x of the points of ", name, " must rise from 0 to 1");
  return points;
}

PiecewiseCubic cdf_of_density(const Matrix& points) {
  const auto x = points.col(0);
  const auto height = points.col(1);
  double total = 0;
  for (Index i = 1; i < x.size(); ++i) total += (x[i] - x[i - 1]) * (height[i] + height[i - 1]) / 2;
  require(height.minCoeff() >= 0 && total > 0, "density must be 0 or more, and not 0 everywhere");
  PiecewiseCubic cdf;
  double mass = 0;
  for (Index i = 1; i < x.size(); ++i) {
    const double width = x[i] - x[i - 1];
    cdf.append({mass, height[i - 1] / total, (height[i] - height[i - 1]) / (2 * width * total)},
               x[i]);
    mass = cdf.pieces.back()(width);
  }
  return cdf;
}

BatchFunction cdf_of_beta(const Record& setting) {
  const auto shapes = from_record<Vector>(setting, "beta");
  require(shapes.size() == 2 && shapes.allFinite() && shapes.minCoeff() >= 0.1 &&
              shapes.maxCoeff() <= 1e4,
          "beta must be two shapes from 0.1 to 10000, not ", spelled(setting));
  return [a = shapes[0], b = shapes[1]](std::vector<double> x) {
    for (double& value : x) value = beta_cdf(value, a, b);
    return x;
  };
}

Vector one_column(const Inputs::Function& function, const std::string& name, const Table& rows) {
  const Matrix values = call(function, name, rows);
  require(values.cols() == 1, "the function ", name, " must give one number for each row, not ",
          values.cols());
  require(values.minCoeff() >= 0 && values.maxCoeff() <= 1, "the function ", name,
          " must give probabilities, but ranges from ", values.minCoeff(), " to ",
          values.maxCoeff());
  return values.col(0);
}

PiecewiseCubic read_cdf(const Record& setting, const Inputs& inputs) {
  const auto tabulated = [](const BatchFunction& cdf) {
    return approximate(cdf, equal_breaks(kFirstPieces), 1e-10, kFinest);
  };
  if (const auto name = function_name(setting)) {
    const Inputs::Function& function = find_function(inputs.functions, *name);
    PiecewiseCubic cdf =
        tabulated(of_one_feature([&](const Table& x) { return one_column(function, *name, x); }));
    bool rising = cdf(0) < 1e-9 && cdf(1) > 1 - 1e-9;
    for (std::size_t i = 1; i < cdf.pieces.size(); ++i) {
      rising = rising && cdf.pieces[i].c0 > cdf.pieces[i - 1].c0 - 1e-12;
    }
    require(rising, "the function ", *name,
            " must be a distribution function, rising from 0 at x = 0 to 1 at x = 1");
    return cdf;
  }
  if (spelled(setting) == "uniform") return {{0, 1}, {{0, 1}}};
  const auto* fields = std::get_if<Record::Fields>(&setting.value);
  if (fields != nullptr && fields->size() == 1) {
    const auto& [kind, value] = fields->front();
    if (kind == "beta") return tabulated(cdf_of_beta(value));
    if (kind == "density") return cdf_of_density(read_points(value, kind));
  }
  throw InputError("x must be \"uniform\", {beta = [a, b]} or {density = [[x, height], ...]}, not ",
                   spelled(setting));
}

}  // namespace

FeatureDistribution::FeatureDistribution(const Record& setting, const Inputs& inputs)
    : cdf_(read_cdf(setting, inputs)) {}

double FeatureDistribution::quantile(double p) const {
  const auto above = std::partition_point(cdf_.pieces.begin() + 1, cdf_.pieces.end(),
                                          [&](const Cubic& piece) { return piece.c0 <= p; });
  const auto i = above - cdf_.pieces.begin() - 1;
  const double width = cdf_.breaks[i + 1] - cdf_.breaks[i];
  if (cdf_.pieces[i](width) <= p) return cdf_.breaks[i + 1];
  return cdf_.breaks[i] + crossing(cdf_.pieces[i], std::max(p, cdf_.pieces[i].c0), 0, width);
}

double FeatureDistribution::density(double x) const {
  const std::size_t i = cdf_.piece_at(x);
  return cdf_.pieces[i].slope(x - cdf_.breaks[i]);
}

TrueProbability::TrueProbability(const PopulationSettings& settings, const Inputs& inputs) {
  if (const auto name = function_name(settings.probability)) {
    require(settings.weights.empty(), "weights has no use when probability is a function");
    name_ = *name;
    function_ = find_function(inputs.functions, name_);
    return;
  }
  const Matrix points = read_points(settings.probability, "probability");
  require(points.col(1).minCoeff() >= 0 && points.col(1).maxCoeff() <= 1,
          "the values of probability must be from 0 to 1");
  const auto count = static_cast<std::size_t>(points.rows());
  spline_ = truncated(natural_spline({&points(0, 0), count}, {&points(0, 1), count}));

  weights_ = Vector::Ones(settings.features);
  if (!settings.weights.empty()) weights_ = from_record<Vector>(to_record(settings.weights));
  require(weights_.size() == settings.features && weights_.allFinite() &&
              weights_.minCoeff() >= 0 && weights_.sum() > 0,
          "weights must be 0 or more, not all 0, and as many as features = ", settings.features);
  weights_ /= weights_.sum();
}

Vector TrueProbability::operator()(const Table& rows) const {
  if (function_) return one_column(function_, name_, rows);
  const Table::Cells cells = rows.cells();
  Vector values(rows.rows());
  for (Index i = 0; i < values.size(); ++i) {
    double mean = 0;
    for (Index k = 0; k < weights_.size(); ++k) mean += weights_[k] * cells(i, k);
    values[i] = spline_(mean);
  }
  return values;
}

PiecewiseCubic TrueProbability::curve() const {
  if (!function_) return spline_;
  return truncated(
      approximate(of_one_feature(std::cref(*this)), equal_breaks(kFirstPieces), 1e-9, kFinest));
}

std::vector<double> equal_breaks(int pieces) {
  std::vector<double> breaks(pieces + 1);
  for (int i = 0; i <= pieces; ++i) breaks[i] = static_cast<double>(i) / pieces;
  return breaks;
}

BatchFunction of_one_feature(std::function<Vector(const Table&)> function) {
  return [function = std::move(function)](const std::vector<double>& x) {
    const Vector values = function(Table(Eigen::Map<const RowMatrix>(x.data(), std::ssize(x), 1)));
    return std::vector<double>(values.begin(), values.end());
  };
}

}  // namespace lusi::study
