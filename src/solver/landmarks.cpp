#include "solver/landmarks.h"

#include <algorithm>
#include <cmath>

#include "features/sort.h"
#include "kernels/gram.h"
#include "linalg/tiled.h"
#include "lusi/random.h"

namespace lusi {
namespace {

using blas::Op;
using blas::Triangle;

// Pivots below these shares of the largest are dropped. Between the landmarks a small pivot
// magnifies rounding errors, which it cannot do on them.
constexpr double kLeastPivotOnRows = 1e-14;
constexpr double kLeastPivot = 1e-10;
constexpr Index kChunk = 128;

// Exchanges rows and columns i < j of a symmetric matrix kept in the lower triangle.
void exchange(Matrix& a, Index i, Index j) {
  std::swap(a(i, i), a(j, j));
  for (Index k = 0; k < i; ++k) std::swap(a(i, k), a(j, k));
  for (Index k = i + 1; k < j; ++k) std::swap(a(k, i), a(j, k));
  for (Index k = j + 1; k < a.rows(); ++k) std::swap(a(k, i), a(k, j));
}

// Cholesky's method, taking the largest pivot first, until none is above `tolerance` times the
// first. Returns the rows taken, and leaves their factor in the top left corner.
Indices pivoted_cholesky(Matrix& a, double tolerance, const Execution& execution) {
  constexpr Index kPanel = 96;
  const Index n = a.rows();
  Indices order = all_rows(n);
  Vector left = a.diagonal();
  const double least = tolerance * left.maxCoeff();
  for (Index first = 0; first < n; first += kPanel) {
    const Index end = std::min(first + kPanel, n);
    for (Index j = first; j < end; ++j) {
      const Index best = std::max_element(&left[j], left.data() + n) - left.data();
      if (!(left[best] > least)) return {order.begin(), order.begin() + j};
      if (best > j) exchange(a, j, best);
      std::swap(left[j], left[best]);
      std::swap(order[j], order[best]);
      const Vector row = a.row(j).segment(first, j - first);
      View<> below = a.block(j + 1, j, n - j - 1, 1);
      blas::gemm(-1, a.block(j + 1, first, n - j - 1, j - first), Op::plain, row, Op::plain, 1,
                 below);
      a(j, j) = std::sqrt(left[j]);
      for (Index i = j + 1; i < n; ++i) left[i] -= std::pow(a(i, j) /= a(j, j), 2);
    }
    const Index rest = n - end;
    const auto panel = a.block(end, first, rest, end - first);
    execution.sized_for(20.0 * rest * rest).parallel_blocks(rest, kChunk, [&](Index j, Index size) {
      blas::gemm(-1, panel.bottomRows(rest - j), Op::plain, panel.middleRows(j, size),
                 Op::transposed, 1, a.block(end + j, end + j, rest - j, size));
    });
  }
  return order;
}

}  // namespace

RowMatrix cluster_centres(const Rows& points, Index count, const Execution& execution) {
  constexpr Index kRowsPerCluster = 12;
  constexpr int kSweeps = 2;  // more change the fit very little
  Indices drawn = all_rows(points.rows());
  Random({}).shuffle(drawn);
  drawn.resize(std::min(points.rows(), kRowsPerCluster * count));
  const RowMatrix members = take_rows(points, drawn);
  RowMatrix centres = members.topRows(count);
  Indices nearest(drawn.size());
  for (int sweep = 0; sweep < kSweeps; ++sweep) {
    execution.sized_for(static_cast<double>(members.size()) * count)
        .parallel_blocks(members.rows(), kChunk, [&](Index first, Index size) {
          Matrix distances(count, size);
          distance_matrix(Distance::squared, centres, members.middleRows(first, size), distances,
                          execution);
          for (Index i = 0; i < size; ++i) {
            // Categories make ties common, and rounding must not decide them.
            const double least = distances.col(i).minCoeff() * (1 + 1e-9);
            const double* column = &distances(0, i);
            nearest[first + i] =
                std::find_if(column, column + count - 1, [&](double d) { return d <= least; }) -
                column;
          }
        });
    Indices sizes(count, 0);
    for (Index i = 0; i < members.rows(); ++i) {
      auto centre = centres.row(nearest[i]);
      if (sizes[nearest[i]]++ == 0) centre.setZero();
      centre += members.row(i);
    }
    for (Index k = 0; k < count; ++k) centres.row(k) /= std::max<Index>(sizes[k], 1);
  }
  return centres;
}

Basis::Basis(const Kernel& kernel, const Rows& centres, const Rows& points, bool spare_digits,
             const Execution& execution)
    : kernel_(kernel) {
  constexpr int kTopUps = 3;
  factor(centres, kLeastPivot, execution);
  for (int round = 0; round < kTopUps && rank() <= centres.rows() / 2; ++round) {
    const Indices worst = worst_spanned(points, centres.rows() - rank(), execution);
    if (worst.empty()) break;
    RowMatrix candidates(rank() + std::ssize(worst), points.cols());
    candidates.topRows(rank()) = landmarks_;
    candidates.bottomRows(std::ssize(worst)) = take_rows(points, worst);
    factor(candidates, kLeastPivot, execution);
  }
  if (spare_digits && rank() > 2 * kChunk) stop_early();
  centre(points, execution);
}

Basis::Basis(const Kernel& kernel, const Rows& points, const Execution& execution)
    : kernel_(kernel) {
  source_rows_ = factor(points, kLeastPivotOnRows, execution);
  centre(points, execution);
}

Indices Basis::factor(const Rows& candidates, double tolerance, const Execution& execution) {
  leading_ = gram_part<double>(kernel_, candidates, GramPart::whole, execution);
  Indices kept = pivoted_cholesky(leading_, tolerance, execution);
  landmarks_ = take_rows(candidates, kept);
  leading_.conservativeResize(rank(), rank());
  for (Index j = 1; j < rank(); ++j) leading_.col(j).head(j).setZero();
  return kept;
}

// By K(x, x) - |L^-1 k(x)|^2, the pivot that a point would have.
Indices Basis::worst_spanned(const Rows& points, Index count, const Execution& execution) const {
  const double least = rank() > 0 ? 100 * kLeastPivot * std::pow(leading_(0, 0), 2) : 0;
  std::vector<Keyed> pivots(points.rows());
  execution.parallel_blocks(points.rows(), kChunk, [&](Index first, Index rows) {
    Matrix psi(size(), rows);
    features(points.middleRows(first, rows), psi, execution);
    Matrix own(8, 8);
    for (Index i = 0; i < rows; ++i) {
      if (i % 8 == 0) {
        const auto few = points.middleRows(first + i, std::min<Index>(8, rows - i));
        kernel_matrix(kernel_, few, few, own.topLeftCorner(few.rows(), few.rows()), execution);
      }
      pivots[first + i] = {sort_key(psi.col(i).head(rank()).squaredNorm() - own(i % 8, i % 8)),
                           first + i};
    }
  });
  std::erase_if(pivots, [&](const Keyed& pivot) { return pivot.key >= sort_key(-least); });
  sort_by_key(pivots);
  Indices worst(std::min(count, std::ssize(pivots)));
  for (std::size_t k = 0; k < worst.size(); ++k) worst[k] = pivots[k].row;
  return worst;
}

// The error of a fit is in proportion to the spread of the pivots that are left. Steeply falling
// pivots make it larger, and leave little to save.
void Basis::stop_early() {
  const double least = std::pow(leading_(rank() - 1, rank() - 1), 2);
  const double spread = std::clamp(1e8 * least / std::pow(leading_(0, 0), 2), 30.0, 1e4);
  Index done = 0;
  while (done < rank() && std::pow(leading_(done, done), 2) > spread * least) ++done;
  const Index rest = rank() - done;
  trailing_.setZero(rest, rest);
  for (Index j = 0; j < rest; j += 2 * kChunk) {
    blas::syrk(1, leading_.block(done + j, done + j, rest - j, std::min(2 * kChunk, rest - j)),
               Op::plain, 1, trailing_.bottomRightCorner(rest - j, rest - j));
  }
  leading_.conservativeResize(rank(), done);
}

// A V-matrix weighs a constant far more than anything else, or cancels that weight.
void Basis::centre(const Rows& points, const Execution& execution) {
  Indices spread(std::min(points.rows(), 2 * kChunk));
  for (Index i = 0; i < std::ssize(spread); ++i) spread[i] = i * points.rows() / std::ssize(spread);
  Matrix psi(size(), std::ssize(spread));
  features(take_rows(points, spread), psi, execution);
  means_ = psi.topRows(rank()).rowwise().mean();
}

void Basis::features(const Rows& points, View<> out, const Execution& execution) const {
  const Index done = leading_.cols();
  execution.sized_for(static_cast<double>(out.size()) * (20 + done))
      .parallel_blocks(points.rows(), 2 * kChunk, [&](Index first, Index rows) {
        View<> psi = out.middleCols(first, rows);
        psi.row(rank()).setOnes();
        if (rank() == 0) return;
        kernel_matrix(kernel_, landmarks_, points.middleRows(first, rows), psi.topRows(rank()),
                      execution);
        if (done > 0) {
          tiled::solve(leading_.topRows(done), Triangle::lower, Op::plain, psi.topRows(done),
                       execution);
          blas::gemm(-1, leading_.bottomRows(rank() - done), Op::plain, psi.topRows(done),
                     Op::plain, 1, psi.middleRows(done, rank() - done));
        }
        if (means_.size() > 0) psi.topRows(rank()).colwise() -= means_;
      });
}

void Basis::add_penalty(double regularization, View<> matrix) const {
  const Index done = leading_.cols();
  for (Index j = 0; j < done; ++j) matrix(j, j) += regularization;
  matrix.block(done, done, trailing_.rows(), trailing_.rows()) += regularization * trailing_;
}

Vector Basis::penalty_times(const Vector& w) const {
  const Index done = leading_.cols();
  const Index rest = trailing_.rows();
  Vector product = w;
  product.segment(done, rest) = -trailing_.diagonal().cwiseProduct(w.segment(done, rest));
  for (const Op half : {Op::plain, Op::transposed}) {
    blas::gemm(1, trailing_, half, w.segment(done, rest), Op::plain, 1,
               product.segment(done, rest));
  }
  product[rank()] = 0;
  return product;
}

Matrix Basis::coefficients(Matrix w, const Execution& execution) const {
  const Index done = leading_.cols();
  for (auto column : w.colwise()) column[rank()] -= means_.dot(column.head(rank()));
  if (done == 0) return w;
  blas::gemm(-1, leading_.bottomRows(rank() - done), Op::transposed,
             w.middleRows(done, rank() - done), Op::plain, 1, w.topRows(done));
  tiled::solve(leading_.topRows(done), Triangle::lower, Op::transposed, w.topRows(done), execution);
  return w;
}

}  // namespace lusi
