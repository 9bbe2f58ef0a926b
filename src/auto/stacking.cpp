#include "auto/stacking.h"

#include <algorithm>
#include <cmath>

#include "linalg/blas.h"
#include "lusi/kernel.h"

namespace lusi::automatic {
namespace {

constexpr double kTemperature = 4;
// A freed weight's prior variance is kFreedom (kBaseFreedom + its weight in the mixture).
constexpr double kFreedom = 0.04;
constexpr double kBaseFreedom = 0.2;

// Adds the weighted log loss to `loss`, if given.
Matrix softmax(const Matrix& logits, const Outcomes* outcomes, double* loss) {
  const Index n = logits.rows();
  const bool binary = logits.cols() == 1;  // then the first class has logit 0
  Vector top = binary ? Vector::Zero(n) : Vector(logits.col(0));
  for (Index c = 0; c < logits.cols(); ++c) top = top.cwiseMax(logits.col(c));
  Matrix p(n, logits.cols());
  for (Index c = 0; c < logits.cols(); ++c) p.col(c) = logits.col(c) - top;
  scaled_exp(p.data(), 1, p.data(), p.size());
  Vector total = Vector::Zero(n);
  if (binary) scaled_exp(top.data(), -1, total.data(), n);
  for (Index c = 0; c < logits.cols(); ++c) total += p.col(c);
  for (Index i = 0; i < n && loss != nullptr; ++i) {
    *loss += outcomes->weights[i] * (top[i] + std::log(total[i]));
  }
  for (Index c = 0; c < logits.cols(); ++c) {
    p.col(c).array() /= total.array();
    if (loss == nullptr) continue;
    *loss -=
        outcomes->weights.head(n).dot(outcomes->outputs.col(c).head(n).cwiseProduct(logits.col(c)));
  }
  return p;
}

// What no prediction can remove from the summed squared error: merged rows with mixed classes.
double mixture_error(const Outcomes& outcomes, Index n) {
  double sum = 0;
  for (Index c = 0; c < outcomes.outputs.cols(); ++c) {
    for (Index i = 0; i < n; ++i) {
      sum += outcomes.weights[i] * outcomes.outputs(i, c) * (1 - outcomes.outputs(i, c));
    }
  }
  return sum;
}

// The Newton step of a link, to be subtracted. With several classes the biases' Hessian is replaced
// by twice its diagonal, which bounds it and keeps the cost linear in the classes.
Link newton_step(const Link& link, const Matrix& scores, const Matrix& p, const Outcomes& outcomes,
                 const LinkPrior& prior) {
  const Index n = scores.rows();
  const Index outputs = scores.cols();
  Vector mean = Vector::Zero(n);
  for (Index c = 0; c < outputs; ++c) mean += p.col(c).cwiseProduct(scores.col(c));
  double gradient = prior.slope_precision * (link.slope - prior.slope);
  double curvature = prior.slope_precision;
  Link step{0, Vector(outputs)};
  Vector coupling(outputs);
  for (Index c = 0; c < outputs; ++c) {
    double bias_gradient = prior.bias_precision * link.bias[c];
    double variance = 0;
    double cross = 0;
    for (Index i = 0; i < n; ++i) {
      const double weighted = outcomes.weights[i] * p(i, c);
      const double residual = weighted - outcomes.weights[i] * outcomes.outputs(i, c);
      const double covariance = weighted * (scores(i, c) - mean[i]);
      bias_gradient += residual;
      gradient += residual * scores(i, c);
      variance += weighted * (1 - p(i, c));
      cross += covariance;
      curvature += covariance * scores(i, c);
    }
    const double bias_curvature = (outputs == 1 ? 1 : 2) * variance + prior.bias_precision;
    step.bias[c] = bias_gradient / bias_curvature;
    coupling[c] = cross / bias_curvature;
    gradient -= coupling[c] * bias_gradient;
    curvature -= coupling[c] * cross;
  }
  step.slope = std::min(gradient / curvature, link.slope);
  step.bias -= step.slope * coupling;
  return step;
}

// The products of the members' errors, over the total weight: members x members.
Matrix error_products(const std::vector<Matrix>& logits, const Outcomes& outcomes) {
  const Index n = logits[0].rows();
  const Index outputs = logits[0].cols();
  const Index count = std::ssize(logits);
  const double total = outcomes.weights.head(n).sum();
  const Vector roots = (outcomes.weights.head(n) / total).cwiseSqrt();
  Matrix errors(n * outputs, count);
  for (Index m = 0; m < count; ++m) {
    const Matrix p = probabilities_of(logits[m]);
    for (Index c = 0; c < outputs; ++c) {
      for (Index i = 0; i < n; ++i) {
        errors(c * n + i, m) = roots[i] * (p(i, c) - outcomes.outputs(i, c));
      }
    }
  }
  // A hundredth of an error keeps the logarithm finite when members are perfect.
  Matrix products = Matrix::Constant(count, count, (mixture_error(outcomes, n) + 0.01) / total);
  blas::gemm(1, errors, blas::Op::transposed, errors, blas::Op::plain, 1, products);
  return products;
}

// Kish's effective number of cases.
double effective_cases(const Outcomes& outcomes, Index n) {
  double squares = 0;
  for (Index i = 0; i < n; ++i)
    squares += outcomes.weights[i] * outcomes.weights[i] / outcomes.cases[i];
  return std::pow(outcomes.weights.head(n).sum(), 2) / squares;
}

// Adds the log loss's gradient in the kept members' weights, and the lower triangle of its Hessian,
// which sums the covariance of the members' logits over the classes, under p.
void add_derivatives(const std::vector<Matrix>& logits, const Indices& kept, const Matrix& p,
                     const Outcomes& outcomes, Matrix& gradient, Matrix& hessian) {
  const Index n = p.rows();
  const Vector roots = outcomes.weights.head(n).cwiseSqrt();
  Matrix terms(n, std::ssize(kept));
  Matrix means = Matrix::Zero(n, terms.cols());
  for (Index c = 0; c < p.cols(); ++c) {
    const Vector root_p = p.col(c).cwiseSqrt();
    const Vector residuals =
        outcomes.weights.head(n).cwiseProduct(p.col(c) - outcomes.outputs.col(c).head(n));
    for (Index k = 0; k < terms.cols(); ++k) {
      const Matrix& member = logits[kept[k]];
      gradient(k, 0) += residuals.dot(member.col(c));
      for (Index i = 0; i < n; ++i) {
        terms(i, k) = roots[i] * root_p[i] * member(i, c);
        means(i, k) += root_p[i] * terms(i, k);
      }
    }
    blas::syrk(1, terms, blas::Op::transposed, 1, hessian);
  }
  blas::syrk(-1, means, blas::Op::transposed, 1, hessian);
}

}  // namespace

Matrix probabilities_of(const Matrix& logits) { return softmax(logits, nullptr, nullptr); }

double log_loss(const Matrix& logits, const Outcomes& outcomes) {
  double loss = 0;
  softmax(logits, &outcomes, &loss);
  return loss;
}

double scaled_brier(const Matrix& logits, const Outcomes& outcomes) {
  const Matrix p = probabilities_of(logits);
  double error = mixture_error(outcomes, p.rows()) + 1e-300;
  double base_error = error;
  for (Index c = 0; c < p.cols(); ++c) {
    for (Index i = 0; i < p.rows(); ++i) {
      const double y = outcomes.outputs(i, c);
      error += outcomes.weights[i] * (p(i, c) - y) * (p(i, c) - y);
      base_error += outcomes.weights[i] * (outcomes.base_rate[c] - y) * (outcomes.base_rate[c] - y);
    }
  }
  return error / base_error;
}

Link Link::fit(const Matrix& scores, const Outcomes& outcomes, const LinkPrior& prior) {
  const Matrix centred = scores.array() - prior.centre;
  Matrix p;
  const auto objective = [&](const Link& link) {
    double value = (prior.slope_precision * std::pow(link.slope - prior.slope, 2) +
                    prior.bias_precision * link.bias.squaredNorm()) /
                   2;
    p = softmax(link.apply(centred), &outcomes, &value);
    return value;
  };
  Link link{prior.slope, Vector::Zero(scores.cols())};
  double value = objective(link);
  for (int iteration = 0; iteration < 30; ++iteration) {
    const Link step = newton_step(link, centred, p, outcomes, prior);
    const double before = value;
    for (double length = 1; length > 1e-4 && value == before; length /= 3) {
      Link trial{link.slope - length * step.slope, link.bias - length * step.bias};
      if (const double reached = objective(trial); reached < value + 1e-9) {
        link = std::move(trial);
        value = std::min(reached, std::nextafter(value, 0));
      }
    }
    if (before - value < 1e-4 * before + 0.01) break;
  }
  link.bias.array() -= link.slope * prior.centre;
  return link;
}

Link Link::of(const LinkPrior& prior, Index outputs) {
  return {prior.slope, Vector::Constant(outputs, -prior.slope * prior.centre)};
}

Matrix Link::apply(Matrix scores) const {
  for (Index c = 0; c < scores.cols(); ++c) {
    for (Index i = 0; i < scores.rows(); ++i) scores(i, c) = slope * scores(i, c) + bias[c];
  }
  return scores;
}

// Exponentiated gradient descent, with a step that grows while it succeeds.
Vector stacking_weights(const std::vector<Matrix>& logits, const Vector& prior,
                        const Outcomes& outcomes) {
  const Matrix products = error_products(logits, outcomes);
  const Index count = products.rows();
  const double scale = effective_cases(outcomes, logits[0].rows()) / (2 * kTemperature);
  struct Point {
    Vector tilts;  // ln(w / prior)
    Vector weights;
    Vector gradient;
    double value = 0;
  };
  const auto evaluate = [&](const Vector& tilts) {
    Point at{tilts.array() - tilts.maxCoeff(), Vector(count), Vector(count)};
    scaled_exp(at.tilts.data(), 1, at.weights.data(), count);
    const double total = at.weights.dot(prior);
    at.weights = at.weights.cwiseProduct(prior) / total;
    at.tilts.array() -= std::log(total);
    double brier = 0;
    for (Index m = 0; m < count; ++m) {
      const double shared = products.col(m).dot(at.weights);
      brier += at.weights[m] * shared;
      at.gradient[m] = 2 * shared;
    }
    at.gradient = scale / brier * at.gradient + at.tilts;
    at.value = scale * std::log(brier) + at.weights.dot(at.tilts);
    return at;
  };
  Point best = evaluate(Vector::Zero(count));
  double step = 1 / (1 + scale);
  for (int iteration = 0; iteration < 400; ++iteration) {
    Point next = evaluate(best.tilts - step * best.gradient);
    const double gain = best.value - next.value;
    if (std::abs(gain) < 1e-7 * step) break;
    if (gain > 0) best = std::move(next);
    step = gain > 0 ? std::min(1.3 * step, 1.0) : step / 3;
  }
  return best.weights;
}

Vector freed_weights(const std::vector<Matrix>& logits, const Vector& mixture, const Indices& kept,
                     const Outcomes& outcomes) {
  const Vector centre = take_rows(mixture, kept);
  const Vector precision = (kFreedom * (centre.array() + kBaseFreedom)).inverse();
  const auto spread = [&](const Vector& values) {
    Vector all = Vector::Zero(mixture.size());
    for (Index k = 0; k < values.size(); ++k) all[kept[k]] = values[k];
    return all;
  };
  Matrix p;
  const auto objective = [&](const Vector& values) {
    double value = precision.dot((values - centre).cwiseAbs2()) / 2;
    p = softmax(weighted_sum(logits, spread(values)), &outcomes, &value);
    return value;
  };
  Vector weights = centre;
  double value = objective(weights);
  for (int iteration = 0; iteration < 10; ++iteration) {
    Matrix step = precision.cwiseProduct(weights - centre);
    Matrix hessian = precision.asDiagonal();
    add_derivatives(logits, kept, p, outcomes, step, hessian);
    if (!blas::potrf(hessian)) break;
    blas::trsm(blas::Side::left, hessian, blas::Triangle::lower, blas::Op::plain, step);
    blas::trsm(blas::Side::left, hessian, blas::Triangle::lower, blas::Op::transposed, step);
    const double before = value;
    for (double length = 1; length > 1e-3 && value == before; length /= 3) {
      const Vector trial = weights - length * step.col(0);
      if (const double reached = objective(trial); reached < value) {
        weights = trial;
        value = reached;
      }
    }
    if (before - value < 0.1) break;
  }
  return spread(weights);
}

Matrix weighted_sum(const std::vector<Matrix>& logits, const Vector& weights) {
  Matrix sum = Matrix::Zero(logits[0].rows(), logits[0].cols());
  for (Index m = 0; m < weights.size(); ++m) sum += weights[m] * logits[m];
  return sum;
}

}  // namespace lusi::automatic
