// With v_i the monomials of point i, the labellings are the regions into which the hyperplanes
// {w : w'v_i = 0} cut the space of coefficients. Each new hyperplane splits one region for every
// region that the earlier ones make inside it (Zaslavsky), so
//
//     regions(v_1..v_n) = 1 + sum_i regions(v_1..v_{i-1} modulo v_i),
//
// leaving out a v_i that is parallel to an earlier one. Only linear dependence matters, so the
// arithmetic is done modulo a 62-bit prime and needs no tolerance. A dependence is invented with
// probability about 2^-62 for each labelling.
#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "theory/counting.h"

namespace lusi::theory {
namespace {

using Residue = std::uint64_t;
using Residues = std::vector<Residue>;
using Wide = unsigned __int128;

constexpr Residue kPrime = 4241361188416510337U;
constexpr Residue kMinusInverse = 11810079611311069567U;
static_assert(kPrime * kMinusInverse + 1 == 0);

// x / 2^64 (Montgomery), for x < 2^64 kPrime. The divisor only rescales whole vectors or whole
// coordinates, which changes no dependence.
Residue reduce(Wide x) {
  const Wide multiple = Wide{static_cast<Residue>(x) * kMinusInverse} * kPrime;
  const auto reduced = static_cast<Residue>((x + multiple) >> 64);
  return std::min(reduced, reduced - kPrime);
}

// Coordinate `at` of `vector` after its coordinate `pivot` has been cleared with `by`.
Residue eliminate(const Residue* vector, const Residue* by, Index pivot, Index at) {
  return reduce(Wide{vector[at]} * by[pivot] + Wide{kPrime - vector[pivot]} * by[at]);
}

Residue times(Residue a, Residue b) { return static_cast<Residue>(Wide{a} * b % kPrime); }

Residue power(Residue base, std::uint64_t exponent) {
  Residue result = 1;
  for (; exponent > 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

// People mean 0.1, 0.2, 0.3 to be evenly spaced, which as doubles they are not. So x >= 0 is read
// as a convergent p / q of its continued fraction if that matches 48 bits and p q has at most 37.
Residue residue_of_magnitude(double x) {
  double p = 1;
  double q = 0;
  double previous_p = 0;
  double previous_q = 1;
  for (long double rest = x; p * q < 0x1p37; rest = 1 / (rest - std::floor(rest))) {
    if (q > 0 && std::abs(p / q - x) <= x * 0x1p-48) {
      return times(static_cast<Residue>(p), power(static_cast<Residue>(q), kPrime - 2));
    }
    const auto term = static_cast<double>(std::floor(rest));
    previous_p = std::exchange(p, term * p + previous_p);
    previous_q = std::exchange(q, term * q + previous_q);
  }
  int exponent = 0;
  const auto mantissa = static_cast<Residue>(std::frexp(x, &exponent) * 0x1p53);
  exponent -= 53;
  return times(mantissa, power(exponent >= 0 ? 2 : (kPrime + 1) / 2, std::abs(exponent)));
}

Residues monomials_of(const double* point, Index features, int degree) {
  // Those of one degree are ordered by their last feature; ends[k] closes those with none after k.
  Residues monomials{1};
  for (Index k = 0; k < features; ++k) {
    const Residue magnitude = residue_of_magnitude(std::abs(point[k]));
    monomials.push_back(point[k] < 0 ? times(kPrime - 1, magnitude) : magnitude);
  }
  std::vector<std::size_t> ends(features);
  std::iota(ends.begin(), ends.end(), 2);
  std::size_t begin = 1;
  for (int reached = 1; reached < degree; ++reached) {
    const std::size_t next_begin = monomials.size();
    for (Index k = 0; k < features; ++k) {
      for (std::size_t i = begin; i < ends[k]; ++i) {
        monomials.push_back(times(monomials[i], monomials[k + 1]));
      }
      ends[k] = monomials.size();
    }
    begin = next_begin;
  }
  return monomials;
}

Index first_nonzero(const Residue* vector, Index size) {
  return std::find_if(vector, vector + size, std::identity()) - vector;
}

class RegionCounter {
 public:
  RegionCounter(Index dimension, const Execution& execution)
      : quotients_(dimension), execution_(execution) {}

  // The regions that vector i adds to those of the vectors before it. None is zero.
  double added_by(const Residue* vectors, Index i, Index dimension) {
    if (dimension == 1) return i == 0 ? 1 : 0;
    if (i >= 16) execution_.check();
    const Residue* by = vectors + i * dimension;
    const Index pivot = first_nonzero(by, dimension);
    Residues& quotient = quotients_[dimension - 1];
    quotient.resize(i * (dimension - 1));
    Residue* out = quotient.data();
    for (const Residue* vector = vectors; vector != by; vector += dimension) {
      Residue any = 0;
      for (Index at = 0; at < dimension; ++at) {
        if (at != pivot) any |= * out++ = eliminate(vector, by, pivot, at);
      }
      if (any == 0) return 0;
    }
    if (dimension == 3 && i > 0) return 2 * directions(quotient);
    double regions = 1;
    for (Index j = 0; j < i; ++j) regions += added_by(quotient.data(), j, dimension - 1);
    return regions;
  }

 private:
  // The distinct slopes a / b of vectors (a, b). Each is multiplied by the product of all b, which
  // needs no division.
  double directions(Residues& vectors) {
    bool vertical = false;
    Residue product = 1;
    for (std::size_t i = 0; i < vectors.size(); i += 2) {
      if (vectors[i + 1] == 0) continue;
      vectors[i] = reduce(Wide{vectors[i]} * product);
      product = reduce(Wide{vectors[i + 1]} * product);
    }
    const int bits = std::bit_width(vectors.size()) + 1;
    seen_.assign(std::size_t{1} << bits, kPrime);
    Index count = 0;
    product = 1;
    for (std::size_t i = vectors.size(); i > 0; i -= 2) {
      if (vectors[i - 1] == 0) {
        vertical = true;
        continue;
      }
      const Residue slope = reduce(Wide{vectors[i - 2]} * product);
      product = reduce(Wide{vectors[i - 1]} * product);
      std::size_t slot = slope * kMinusInverse >> (64 - bits);
      while (seen_[slot] != kPrime && seen_[slot] != slope) slot = (slot + 1) & (seen_.size() - 1);
      count += std::exchange(seen_[slot], slope) == kPrime ? 1 : 0;
    }
    return static_cast<double>(count + (vertical ? 1 : 0));
  }

  std::vector<Residues> quotients_;  // by their dimension
  Residues seen_;
  const Execution& execution_;
};

// Level k of the recursion holds C(rows, k + 1) vectors of rank - k coordinates.
double recursion_steps(double rows, Index rank) {
  double steps = 0;
  double vectors = rows;
  for (Index k = 1; k + 2 <= rank; ++k) {
    vectors *= (rows - static_cast<double>(k)) / static_cast<double>(k + 1);
    steps += vectors * static_cast<double>(rank - k + 4);
  }
  return steps;
}

// Coordinates on which the vectors keep their rank, by Gaussian elimination. Unless all are
// independent the recursion follows, so a rank too high for it is refused on the way.
Indices spanning_coordinates(const std::function<Residues(Index)>& vector_of, Index rows,
                             const CountingJob& job) {
  Indices pivots;
  std::vector<Residues> echelon;
  for (Index i = 0; i < rows; ++i) {
    job.execution.check();
    Residues vector = vector_of(i);
    const Index size = std::ssize(vector);
    Residues next(size);
    for (std::size_t k = 0; k < pivots.size(); ++k) {
      for (Index at = 0; at < size; ++at) {
        next[at] = eliminate(vector.data(), echelon[k].data(), pivots[k], at);
      }
      vector.swap(next);
    }
    if (const Index pivot = first_nonzero(vector.data(), size); pivot < size) {
      pivots.push_back(pivot);
      echelon.push_back(std::move(vector));
    }
    if (rows > size || std::ssize(pivots) <= i) {
      job.admit(recursion_steps(static_cast<double>(rows), std::ssize(pivots)));
    }
    if (std::ssize(pivots) == size) break;
  }
  return pivots;
}

}  // namespace

double count_polynomial_labellings(const RowMatrix& points, int degree, const CountingJob& job) {
  constexpr double kStepsToRead = 200;  // for each monomial; this bounds the memory too
  const Index rows = points.rows();
  const auto n = static_cast<double>(rows);
  const double terms = monomial_count(points.cols(), degree);
  job.admit(n * terms * (std::min(n, terms) + kStepsToRead));

  const auto vector_of = [&](Index i) {
    return monomials_of(&points(i, 0), points.cols(), degree);
  };
  const Indices coordinates = spanning_coordinates(vector_of, rows, job);
  const Index rank = std::ssize(coordinates);
  if (rank == rows) return std::exp2(n);

  Residues vectors;
  for (Index i = 0; i < rows; ++i) {
    const Residues monomials = vector_of(i);
    for (const Index at : coordinates) vectors.push_back(monomials[at]);
  }
  const Execution execution = job.admit(recursion_steps(n, rank));
  std::vector<double> added(rows);
  execution.parallel_for(rows, [&](Index done) {
    // The last vectors cost the most, so they go first.
    execution.report("counting labellings", static_cast<double>(done) / n);
    added[done] = RegionCounter(rank, execution).added_by(vectors.data(), rows - 1 - done, rank);
  });
  return std::accumulate(added.begin(), added.end(), 1.0);
}

}  // namespace lusi::theory
