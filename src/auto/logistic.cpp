#include "auto/logistic.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "auto/ensemble.h"
#include "auto/stacking.h"
#include "linalg/blas.h"

namespace lusi::automatic {
namespace {

using blas::Op;
using blas::Side;
using blas::Triangle;

constexpr Index kMaxFeatures = 128;
// Of the logit beforehand, one for each member. Each fit starts from the one before.
constexpr std::array kPriorVariances = {2.0, 16.0};
constexpr double kInterceptPrecision = 1e-3;
constexpr double kLargestStep =
    4;  // of any row's logit, which keeps Newton's method from diverging
constexpr LinkPrior kLink{0, 1, 10, 1};

// Newton's method on the features and a last column of ones.
class Regression {
 public:
  Regression(const Points& points, const Indices& rows, const Sample& sample)
      : outcomes_(sample.take(rows)),
        x_(Matrix::Ones(std::ssize(rows), points.cols() + 1)),
        slopes_(Matrix::Zero(x_.cols(), 1)),
        logits_(Matrix::Zero(x_.rows(), 1)) {
    x_.leftCols(points.cols()) = gather(points, rows);
  }

  void fit(double precision) {
    Vector ridge = Vector::Constant(x_.cols(), precision);
    ridge[x_.cols() - 1] = kInterceptPrecision;
    for (int iteration = 0; iteration < 30; ++iteration) {
      linearise(ridge);
      Matrix step = ridge.cwiseProduct(slopes_);
      blas::gemm(1, x_, Op::transposed, residuals_, Op::plain, -1, step);
      blas::trsm(Side::left, factor_, Triangle::lower, Op::plain, step);
      blas::trsm(Side::left, factor_, Triangle::lower, Op::transposed, step);
      Matrix change(x_.rows(), 1);
      blas::gemm(1, x_, Op::plain, step, Op::plain, 0, change);
      const double largest = change.cwiseAbs().maxCoeff();
      const double length = largest > kLargestStep ? kLargestStep / largest : 1;
      slopes_ += length * step;
      logits_ += length * change;
      residuals_ -= length * curvatures_.cwiseProduct(change);
      if (largest < 0.2) break;
    }
  }

  // One Newton step without each row, from the fit with it.
  Matrix held_out() const {
    Matrix whitened = x_;
    blas::trsm(Side::right, factor_, Triangle::lower, Op::transposed, whitened);
    const Vector reach = whitened.rowwise().squaredNorm();
    const Vector rest = (1 - reach.cwiseProduct(curvatures_).array()).max(1e-6);
    return logits_ - residuals_.cwiseProduct(reach).cwiseQuotient(rest);
  }

  // For the linear kernel. At the optimum, precision times the slopes is X' residuals.
  Expansion expansion(double precision) const {
    return {residuals_ / precision, slopes_.bottomRows(1)};
  }

 private:
  void linearise(const Vector& ridge) {
    const Vector p = probabilities_of(logits_);
    residuals_ = outcomes_.weights.cwiseProduct(outcomes_.outputs - p);
    curvatures_ = outcomes_.weights.array() * p.array() * (1 - p.array());
    factor_ = ridge.asDiagonal();
    blas::syrk(1, Matrix(curvatures_.cwiseSqrt().asDiagonal() * x_), Op::transposed, 1, factor_);
    blas::potrf(factor_);
  }

  Outcomes outcomes_;
  Matrix x_, slopes_, logits_, residuals_;
  Matrix factor_;  // of the Hessian
  Vector curvatures_;
};

class LogisticFamily : public Family {
 public:
  explicit LogisticFamily(const Scene& scene)
      : Family("logistic", kLink),
        scene_(scene),
        members_(kPriorVariances.size(), std::vector<Expansion>(scene.regions())) {
    const Points& points = scene.views[RowView::standard];
    for (Index k = 0; k < points.cols(); ++k) {
      spread_ += (points.col(k).array() - points.col(k).mean()).square().mean();
    }
    held_out.assign(members_.size(), Matrix::Zero(scene.rows(), 1));
  }

  void fit_region(Index r, const Execution& /*execution*/) override {
    Regression regression(scene_.views[RowView::standard], scene_.region(r).rows, scene_.sample);
    for (std::size_t m = 0; m < members_.size(); ++m) {
      const double precision = spread_ / kPriorVariances[m];
      regression.fit(precision);
      scene_.place(r, regression.held_out(), held_out[m]);
      members_[m][r] = regression.expansion(precision);
    }
  }

  void keep(const std::vector<double>& factors, Ensemble& ensemble) override {
    ensemble.kernels.push_back(
        {RowView::standard, {}, {KernelKind::linear}, combine(std::move(members_), factors)});
  }

 private:
  Scene scene_;
  double spread_ = 0.1;                          // the summed variance of the features
  std::vector<std::vector<Expansion>> members_;  // for each member, each region
};

}  // namespace

bool suits_logistic(const Scene& scene) {
  const Index features = scene.views[RowView::standard].cols();
  return scene.outputs() == 1 && !scene.sample.grouped && features > 0 && features <= kMaxFeatures;
}

std::unique_ptr<Family> logistic_family(const Scene& scene) {
  return std::make_unique<LogisticFamily>(scene);
}

}  // namespace lusi::automatic
