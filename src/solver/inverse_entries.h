// Entries of (L L')^-1 on a growing list of rows, as inner products of the columns of L^-1. Column
// i is zero above row i, so rows in rising order cost a sixth of two whole triangular solves.
#pragma once

#include <algorithm>
#include <span>

#include "linalg/tiled.h"

namespace lusi {

template <typename Real>
class InverseEntries {
 public:
  // Gives out(i, j) for rows[i] and the j-th of the last out.cols() rows. Work on the rows before
  // those is reused if they were the last call's.
  void compute(const ConstView<Real>& factor, std::span<const Index> rows, View<Real> out,
               const Execution& execution) {
    const Index n = factor.rows();
    const Index old = out.rows() - out.cols();
    if (!std::ranges::equal(rows_, rows.first(old))) panels_.clear();
    const Index known = std::ssize(panels_);
    rows_.assign(rows.begin(), rows.end());
    if (known == 0) add_panels(0, old);
    const Index earlier = std::ssize(panels_);
    add_panels(old, out.rows());

    const Execution sized = execution.sized_for(static_cast<double>(n) * n * out.cols() / 12);
    sized.parallel_for(std::ssize(panels_) - known, [&](Index k) {
      Panel& panel = panels_[known + k];
      panel.columns.setZero(n - panel.top, panel.width);
      for (Index j = 0; j < panel.width; ++j)
        panel.columns(rows[panel.first + j] - panel.top, j) = 1;
      tiled::solve<Real>(factor.bottomRightCorner(n - panel.top, n - panel.top),
                         blas::Triangle::lower, blas::Op::plain, panel.columns,
                         execution.sized_for(0));
    });
    const Index fresh = std::ssize(panels_) - earlier;
    sized.parallel_for(std::ssize(panels_) * fresh, [&](Index k) {
      const Panel& a = panels_[k / fresh];
      const Panel& b = panels_[earlier + k % fresh];
      if (a.first > b.first) return;
      const Index depth = n - std::max(a.top, b.top);
      View<Real> block = out.block(a.first, b.first - old, a.width, b.width);
      blas::gemm<Real>(1, a.columns.bottomRows(depth), blas::Op::transposed,
                       b.columns.bottomRows(depth), blas::Op::plain, 0, block);
      if (a.first >= old && a.first < b.first) {
        out.block(b.first, a.first - old, b.width, a.width) = block.transpose();
      }
    });
  }

 private:
  // The columns for rows_[first] to rows_[first + width - 1], from their first row that is not
  // zero.
  struct Panel {
    Index first;
    Index width;
    Index top;
    MatrixOf<Real> columns;
  };

  void add_panels(Index begin, Index end) {
    const Index widest = std::clamp<Index>((end - begin) / 32 * 8, 24, 96);
    for (Index first = begin; first < end; first += widest) {
      const Index width = std::min(widest, end - first);
      panels_.push_back(
          {first, width, std::ranges::min(std::span(rows_).subspan(first, width)), {}});
    }
  }

  Indices rows_;
  std::vector<Panel> panels_;
};

}  // namespace lusi
