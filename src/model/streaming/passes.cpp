#include "model/streaming/passes.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "features/sort.h"
#include "linalg/blas.h"
#include "model/invariants.h"
#include "model/streaming/sparse_sums.h"

namespace lusi::streaming {
namespace {

constexpr Index kChunk = 512;    // rows whose features are held at once
constexpr Index kSlab = 16384;   // the most rows in one thread's share
constexpr int kMaxThreads = 16;  // each has sums of its own

// Calls work(slot, rows) on slabs of the rows, several at once, and then keep(slot) for each in
// order. The slabs depend on the rows alone, so sums do not depend on the threads.
template <typename Work, typename Keep>
void in_slabs(const Indices& rows, const char* stage, const Execution& execution, const Work& work,
              const Keep& keep) {
  const Index n = std::ssize(rows);
  const Index slabs = n <= 2 * kChunk ? n > 0 : (n + 2 * kSlab - 1) / (2 * kSlab) * 2;
  const Index wave = std::min(execution.threads(), kMaxThreads);
  for (Index first = 0; first < slabs; first += wave) {
    execution.report(stage, static_cast<double>(first) / slabs);
    const Index count = std::min(wave, slabs - first);
    execution.parallel_for(count, [&](Index slot) {
      const Index begin = (first + slot) * n / slabs;
      work(slot, std::span(rows).subspan(begin, (first + slot + 1) * n / slabs - begin));
    });
    for (Index slot = 0; slot < count; ++slot) keep(slot);
  }
}

Indices chunk_at(std::span<const Index> rows, Index first) {
  return {rows.begin() + first, rows.begin() + std::min(first + kChunk, std::ssize(rows))};
}

void add_to(Matrix& total, const Matrix& part) {
  if (total.size() == 0) {
    total = part;
  } else if (part.size() > 0) {
    total += part;
  }
}

// Without branches, since they could not be predicted.
Index edges_below(const std::vector<double>& edges, double value) {
  std::size_t low = 0;
  for (std::size_t size = edges.size() + 1; size > 1; size -= size / 2) {
    low += edges[low + size / 2 - 1] < value ? size / 2 : 0;
  }
  return static_cast<Index>(low);
}

// The columns that give Sums::crossed, for features that carry the roots of their weights.
class Crossings {
 public:
  Crossings(const CodedRows& coded, const Vector& roots,
            const std::vector<std::vector<double>>& edges)
      : roots_(roots) {
    for (Index i = 0; i < roots.size(); ++i) append(i, 1);
    starts_.push_back(std::ssize(rows_));
    for (Index k = 0; k < std::ssize(edges); ++k) append_bins(coded.points, k, edges[k]);
    for (const SparseColumn& column : coded.predicates) {
      for (std::size_t k = 0; k < column.rows.size(); ++k) append(column.rows[k], column.values[k]);
      starts_.push_back(std::ssize(rows_));
    }
  }

  SparseView view() const {
    return {std::ssize(starts_) - 1, starts_.data(), rows_.data(), values_.data()};
  }

 private:
  void append(Index row, double value) {
    rows_.push_back(row);
    values_.push_back(value * roots_[row]);
  }

  void append_bins(const RowMatrix& points, Index feature, const std::vector<double>& edges) {
    Index bins[kChunk];
    Indices next(edges.size() + 1, 0);
    for (Index i = 0; i < points.rows(); ++i)
      ++next[bins[i] = edges_below(edges, points(i, feature))];
    for (std::size_t bin = 1; bin < next.size(); ++bin) {
      const Index start = starts_.back();
      starts_.push_back(start + std::exchange(next[bin], start));
    }
    rows_.resize(starts_.back());
    values_.resize(starts_.back());
    for (Index i = 0; i < points.rows(); ++i) {
      if (bins[i] == 0) continue;
      rows_[next[bins[i]]] = i;
      values_[next[bins[i]]++] = roots_[i];
    }
  }

  const Vector& roots_;
  Indices starts_{0};
  Indices rows_;
  std::vector<double> values_;
};

// `z` is room for a chunk's features, with zeros in its padding.
void add_chunk(const Summation& pass, const CodedRows& coded, Matrix& z, Sums& sums,
               const Execution& execution) {
  const Index n = coded.points.rows();
  const Index size = pass.basis.size();
  auto used = z.topLeftCorner(size + coded.outputs.cols(), n);
  pass.basis.features(coded.points, used.topRows(size), execution);
  used.bottomRows(coded.outputs.cols()) = coded.outputs.transpose();
  const Vector roots = coded.weights.cwiseSqrt();
  for (Index i = 0; i < n; ++i) {
    if (roots[i] != 1) used.col(i) *= roots[i];
  }
  if (pass.with_gram) blas::syrk(1, used, blas::Op::plain, 1, sums.gram);

  const Crossings crossings(coded, roots, pass.edges);
  simd::dispatch([&](auto isa) {
    add_sparse_product<isa()>(z.data(), crossings.view(), z.rows() / kStripHeight * kStripHeight,
                              z.rows(), sums.crossed.data());
  });
  for (Index j = 0; j < sums.sizes.rows(); ++j) {
    const SparseColumn& column = coded.predicates[j];
    for (std::size_t k = 0; k < column.rows.size(); ++k) {
      const double weighted = coded.weights[column.rows[k]] * column.values[k];
      sums.sizes(j, 0) += std::abs(weighted);
      sums.sizes(j, 1) += weighted * column.values[k];
    }
  }
}

// The positions of the `capacity` distinct points of greatest excess, worst first.
Indices worst_points(const RowMatrix& points, const Vector& excess, Index capacity) {
  std::vector<Keyed> sorted(points.rows());
  for (Index i = 0; i < points.rows(); ++i) sorted[i] = {sort_key(-excess[i]), i};
  sort_by_key(sorted);
  Indices kept;
  for (auto item = sorted.begin(); item != sorted.end() && std::ssize(kept) < capacity; ++item) {
    if (kept.empty() || points.row(item->row) != points.row(kept.back())) kept.push_back(item->row);
  }
  return kept;
}

void add_predicate_sums(const CodedRows& coded, const Matrix& values, Matrix& sums) {
  for (Index j = 0; j < sums.rows(); ++j) {
    const SparseColumn& column = coded.predicates[j];
    for (Index c = 0; c < sums.cols(); ++c) {
      for (std::size_t k = 0; k < column.rows.size(); ++k) {
        sums(j, c) += coded.weights[column.rows[k]] * column.values[k] * values(column.rows[k], c);
      }
    }
  }
}

}  // namespace

CodedRows RowCoder::read(const Dataset& block, const Recoder& recoder, const Indices& rows,
                         const Execution& execution) const {
  execution.check();
  const Index n = std::ssize(rows);
  const RowMatrix cells = recoder.read(rows);
  CodedRows coded{model.features.transform(cells, model.view, execution),
                  Matrix::Zero(n, outputs()),
                  block.weights.size() > 0 ? take_rows(block.weights, rows) : Vector::Ones(n),
                  predicates.evaluate_sparse(cells, {}, rows)};
  for (Index i = 0; i < n; ++i) {
    const double target = block.targets[rows[i]];
    if (outputs() > 1) {
      coded.outputs(i, static_cast<Index>(target)) = 1;
    } else {
      coded.outputs(i, 0) = (target - model.offset) / model.scale;
    }
  }
  return coded;
}

void Sums::merge(const Sums& part) {
  add_to(gram, part.gram);
  add_to(crossed, part.crossed);
  add_to(sizes, part.sizes);
}

void Summation::add(Sums& total, const Dataset& block, const Execution& execution) const {
  const Index size = basis.size() + coder.outputs();
  // A stride that is a power of two would crowd a strip into a few sets of the cache.
  const Index stride = (size + kStripHeight - 1) / kStripHeight * kStripHeight + 8;
  const Index terms = std::ssize(coder.predicates.terms);
  Index columns = 1 + terms;
  for (const std::vector<double>& own : edges) columns += std::ssize(own);

  const Recoder recoder(block.table, coder.model.columns);
  std::vector<Sums> parts(kMaxThreads);
  const auto work = [&](Index slot, std::span<const Index> rows) {
    Sums& sums = parts[slot];
    if (with_gram) sums.gram.setZero(size, size);
    sums.crossed.setZero(stride, columns);
    sums.sizes.setZero(terms, 2);
    Matrix z = Matrix::Zero(stride, kChunk);
    for (Index first = 0; first < std::ssize(rows); first += kChunk) {
      add_chunk(*this, coder.read(block, recoder, chunk_at(rows, first), execution), z, sums,
                execution);
    }
  };
  in_slabs(block.rows_in_use(), "summing", execution, work,
           [&](Index slot) { total.merge(parts[slot]); });
}

void Check::add(Checked& total, const Dataset& block, const Execution& execution) const {
  const LusiModel& model = coder.model;
  const Index outputs = coder.outputs();
  const Recoder recoder(block.table, model.columns);
  std::vector<Checked> parts(kMaxThreads);
  const auto work = [&](Index slot, std::span<const Index> rows) {
    const double bar = capacity == 0                    ? kInfinity
                       : total.excess.size() < capacity ? -kInfinity
                                                        : total.excess[capacity - 1];
    Checked& part = parts[slot];
    part.fitted = part.truncated = Matrix::Zero(std::ssize(coder.predicates.terms), outputs);
    std::vector<double> points;
    std::vector<double> excess;
    for (Index first = 0; first < std::ssize(rows); first += kChunk) {
      const CodedRows coded = coder.read(block, recoder, chunk_at(rows, first), execution);
      const Matrix f = model.expansion.evaluate(coded.points, execution);

      add_predicate_sums(coded, f, part.fitted);
      add_predicate_sums(coded, truncated_outputs(model, f), part.truncated);
      for (Index i = 0; i < f.rows(); ++i) {
        const double amount = std::max(f.row(i).maxCoeff() - ceiling, floor - f.row(i).minCoeff());
        if (amount <= bar) continue;
        excess.push_back(amount);
        points.insert(points.end(), coded.points.row(i).begin(), coded.points.row(i).end());
      }
    }
    part.excess = Vector::Map(excess.data(), std::ssize(excess));
    part.points = RowMatrix::Map(points.data(), std::ssize(excess), model.features.dimension());
  };
  in_slabs(block.rows_in_use(), "checking", execution, work,
           [&](Index slot) { merge(total, parts[slot]); });
}

void Check::merge(Checked& total, const Checked& part) const {
  add_to(total.fitted, part.fitted);
  add_to(total.truncated, part.truncated);
  const Index added = part.excess.size();
  if (added == 0) return;
  total.points.conservativeResize(total.excess.size() + added, part.points.cols());
  total.excess.conservativeResize(total.points.rows());
  total.points.bottomRows(added) = part.points;
  total.excess.tail(added) = part.excess;
  const Indices kept = worst_points(total.points, total.excess, capacity);
  total.points = take_rows(total.points, kept);
  total.excess = take_rows(total.excess, kept);
}

}  // namespace lusi::streaming
