// The Riccati recursion behind the chain back end, for one degree and one kind of W.
//
// An INK kernel of degree r is the covariance of an r times integrated Brownian motion. So with
// z = (f, f', ..., f^(r) / r!) and the cumulated c_i = c_(i-1) + s_i f_i, minimising
//
//     sum_i (d_i f_i^2 / 2 + step_i c_i^2 / 2 - load_i f_i) + gamma |f|_K^2 / 2              (1)
//
// is linear-quadratic control of the state u_i = (c_(i-1), z_i) along the knots. Across a gap h,
//
//     z <- A z + sum_l g_l w_l   at the cost   sum_l w_l^2 / (2 q_l),                        (2)
//
// where A is the Taylor shift, w_l is the l-th Legendre coefficient of f^(r+1) on the gap, and
// with m = r - j,  g_lj = C(r, j) h^m m!^2 / ((m - l)! (m + l + 1)!)  and  q_l = (2l + 1) h /
// gamma. The least cost from knot i onwards is u'P_i u / 2 - p_i'u. Only p depends on the load:
//
//     p_(i-1) = F_i' p_i + load_(i-1) e_f,        u_i = F_i u_(i-1) + N_i p_i.                (3)
//
// P is kept as R'DR with R unit upper triangular, which the shift A and the substitution for c both
// preserve. Every update of D multiplies or adds positive numbers, so that tiny gaps, tiny gamma
// and huge or zero d lose no digits.
#pragma once

#include <cstddef>
#include <cstring>

#include "solver/chain_kernels.h"

// The loops below have a few constant steps; unrolled, their arrays live in registers.
// Extended precision and sanitizers would gain little by that, and take long to compile.
#if defined(LUSI_ISA) && defined(NDEBUG)
#define LUSI_UNROLL _Pragma("GCC unroll 32")
#define LUSI_KERNEL [[gnu::flatten]] static
#else
#define LUSI_UNROLL
#define LUSI_KERNEL static
#endif

namespace lusi::chain {

consteval double factorial(int n) {
  double product = 1;
  for (int k = 2; k <= n; ++k) product *= k;
  return product;
}

consteval double binomial(int n, int k) { return factorial(n) / (factorial(k) * factorial(n - k)); }

// g_lj of (2) over h^(r - j).
template <int kDegree>
struct Modes {
  double g[kDegree + 1][kDegree + 1] = {};

  consteval Modes() {
    for (int l = 0; l <= kDegree; ++l) {
      for (int m = l; m <= kDegree; ++m) {
        g[l][kDegree - m] = binomial(kDegree, m) * factorial(m) * factorial(m) /
                            (factorial(m - l) * factorial(m + l + 1));
      }
    }
  }
};

// `Lanes` names the number type Real and, if its kCount is above 1, a Vector of that many.
// `kCumulated` is false for a diagonal W, whose state needs no c. States are numbered from the
// origin x = 0, so that knot i has state i + 1, and link i leads to state i.
template <typename Lanes, int kDegree, bool kCumulated>
class Recursion {
 public:
  using Real = typename Lanes::Real;

  static ChainKernels<Real> kernels() {
    return {kLinkSize, kTaylor, kState + 1, Lanes::kCount, factor, solve, taylor, diagonals};
  }

 private:
  using Arrays = ChainArrays<Real>;

  static constexpr int kTaylor = kDegree + 1;
  static constexpr int kValue = kCumulated ? 1 : 0;  // where f is in the state
  static constexpr int kState = kValue + kTaylor;

  // A link holds the rows of F for z, then the upper triangle of N, then the s in c's row of F.
  static constexpr int kNoise = kTaylor * kState;
  static constexpr int kScale = kNoise + kTaylor * (kTaylor + 1) / 2;
  static constexpr int kLinkSize = kScale + kValue;

  // Fills the n + 1 links. Returns the curvature of (1) along the intercept;
  // the links are of no use unless that is positive and finite.
  LUSI_KERNEL Real factor(const Arrays& problem) {
    const Real* diagonal = problem.diagonal;
    Real* links = problem.links;
    const double softness = 1 / problem.regularization;
    Cost cost;
    for (std::ptrdiff_t i = problem.n; i-- > 0;) {
      if constexpr (kCumulated) {
        cost.template add_square_of<0>(problem.steps[i]);
        cost.r[0][kValue] += problem.scale[i];
      }
      cost.template add_square_of<kValue>(diagonal[i]);
      const Real gap = Real(problem.knots[i]) - (i > 0 ? problem.knots[i - 1] : 0.0);
      const double scale = kCumulated && i > 0 ? problem.scale[i - 1] : 0.0;
      cross_gap(gap, gap * softness, scale, cost, links + (i + 1) * kLinkSize);
    }
    return close_origin(problem, cost, links);
  }

  // The two sweeps (3). load(i) gives the load at knot i and emit(i, z) receives the Taylor
  // coefficients of state i; every load is read before anything is emitted.
  template <typename Load, typename Emit>
  static void sweep(const Arrays& problem, Real* scratch, Load load, Emit emit) {
    using Value = decltype(load(0));
    const std::ptrdiff_t n = problem.n;
    const Real* links = problem.links;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): Value is Real, or a vector of them
    constexpr int kWidth = sizeof(Value) / sizeof(Real);
    Value p[kState] = {};
    Value offset[kTaylor];
    for (std::ptrdiff_t i = n; i >= 0; --i) {
      if (i > 0) p[kValue] += load(i - 1);
      multiply_by_noise(links + i * kLinkSize, p, offset);
      step_back(links + i * kLinkSize, p);
      LUSI_UNROLL
      for (int j = 0; j < kTaylor; ++j) {
        std::memcpy(scratch + (i * kTaylor + j) * kWidth, &offset[j], sizeof(Value));
      }
    }
    Value u[kState] = {};
    for (std::ptrdiff_t i = 0; i <= n; ++i) {
      LUSI_UNROLL
      for (int j = 0; j < kTaylor; ++j) {
        std::memcpy(&offset[j], scratch + (i * kTaylor + j) * kWidth, sizeof(Value));
      }
      step_forward(links + i * kLinkSize, offset, u);
      emit(i, u + kValue);
    }
  }

  LUSI_KERNEL void solve(const Arrays& problem, std::ptrdiff_t count, const Real* loads,
                         std::ptrdiff_t load_stride, Real* fits, std::ptrdiff_t fit_stride,
                         Real* scratch) {
    if constexpr (Lanes::kCount > 1) {
      if (count > 1) {
        const Real* in[Lanes::kCount];
        Real* out[Lanes::kCount];
        for (int k = 0; k < Lanes::kCount; ++k) {
          const std::ptrdiff_t column = k < count ? k : 0;  // spare lanes repeat the first load
          in[k] = loads + column * load_stride;
          out[k] = fits + column * fit_stride;
        }
        const auto gather = [&](std::ptrdiff_t i) {
          typename Lanes::Vector load = {};
          LUSI_UNROLL
          for (int k = 0; k < Lanes::kCount; ++k) load[k] = in[k][i];
          return load;
        };
        return sweep(problem, scratch, gather, [&](std::ptrdiff_t i, const auto* z) {
          if (i == 0) return;
          LUSI_UNROLL
          for (int k = 0; k < Lanes::kCount; ++k) out[k][i - 1] = z[0][k];
        });
      }
    }
    sweep(
        problem, scratch, [loads](std::ptrdiff_t i) { return loads[i]; },
        [fits](std::ptrdiff_t i, const Real* z) {
          if (i > 0) fits[i - 1] = z[0];
        });
  }

  LUSI_KERNEL void taylor(const Arrays& problem, const Real* load, double* out, Real* scratch) {
    sweep(
        problem, scratch, [load](std::ptrdiff_t i) { return load[i]; },
        [out](std::ptrdiff_t i, const Real* z) {
          for (int j = 0; j < kTaylor; ++j) out[i * kTaylor + j] = static_cast<double>(z[j]);
        });
  }

  // Read (1) as a Gaussian density: then (3) is a Markov chain with noise covariances N, and
  // Sigma = cov(f), S = cov(f, Wf), B = W - cov(Wf). Here (Wf)_i = d_i f_i + s_i t_i, and the tail
  // t_i = sum_(k >= i) step_k c_k is v_i'u_i plus later noise.
  LUSI_KERNEL void diagonals(const Arrays& problem, const ChainDiagonals<Real>& out,
                             Real* scratch) {
    const Real* diagonal = problem.diagonal;
    const Real* links = problem.links;
    const std::ptrdiff_t n = problem.n;
    if constexpr (kCumulated) regress_tails(problem, links, scratch);
    Real covariance[kState][kState] = {};
    propagate(links, covariance);
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      propagate(links + (i + 1) * kLinkSize, covariance);
      Real w[kState] = {};
      Real remainder = diagonal[i];
      if constexpr (kCumulated) {
        const Real* tail = scratch + i * (kState + 1);
        const Real s = problem.scale[i];
        LUSI_UNROLL
        for (int j = 0; j < kState; ++j) w[j] = s * tail[j];
        remainder += s * s * tail[kState];
      }
      w[kValue] += diagonal[i];
      LUSI_UNROLL
      for (int j = 0; j < kState; ++j) remainder -= w[j] * dot(covariance[j], w);
      out.sigma[i] = covariance[kValue][kValue];
      out.smoother[i] = dot(covariance[kValue], w);
      out.remainder[i] = remainder;
    }
  }

  // The quadratic form sum_j d_j (u_j + sum_(k > j) r_jk u_k)^2.
  struct Cost {
    Real d[kState] = {};
    Real r[kState][kState] = {};

    // Adds weight * (x'u)^2, for x that is zero before kFirst, by rotations without square roots.
    template <int kFirst>
    void add_square(Real weight, Real (&x)[kState]) {
      constexpr double kNegligible = 1e-280;  // its reciprocal is still finite
      LUSI_UNROLL
      for (int j = kFirst; j < kState; ++j) {
        const Real pull = weight * x[j];
        const Real total = d[j] + pull * x[j];
        if (j + 1 < kState && total > kNegligible) {
          const Real inverse = 1 / total;
          const Real kept = d[j] * inverse;
          const Real taken = pull * inverse;
          LUSI_UNROLL
          for (int k = j + 1; k < kState; ++k) {
            const Real old = r[j][k];
            r[j][k] = kept * old + taken * x[k];
            x[k] -= x[j] * old;
          }
          weight = weight * kept;
        }
        d[j] = total;
      }
    }

    template <int kIndex>
    void add_square_of(Real weight) {
      Real x[kState] = {};
      x[kIndex] = 1;
      add_square<kIndex>(weight, x);
    }
  };

  static constexpr int noise_index(int j, int k) {
    return j <= k ? kNoise + k * (k + 1) / 2 + j : kNoise + j * (j + 1) / 2 + k;
  }

  static Real dot(const Real* a, const Real* b) {
    Real sum = a[0] * b[0];
    LUSI_UNROLL
    for (int j = 1; j < kState; ++j) sum += a[j] * b[j];
    return sum;
  }

  static void add_noise(Real variance, const Real* direction, Real* link) {
    LUSI_UNROLL
    for (int k = 0; k < kTaylor; ++k) {
      const Real scaled = variance * direction[k];
      LUSI_UNROLL
      for (int j = 0; j <= k; ++j) link[noise_index(j, k)] += scaled * direction[j];
    }
  }

  // Minimises the cost over one w of (2), whose g is zero after state entry `last`, from the
  // bottom row of R up. The best w is -gain'u; returns its variance.
  static Real eliminate(const Real* g, int last, Real q, Cost& cost, Real* gain) {
    Real curvature = 1;  // q times the second derivative in w
    Real inverse = 1;
    LUSI_UNROLL
    for (int j = last; j >= 0; --j) {
      Real v = g[j];
      LUSI_UNROLL
      for (int k = j + 1; k <= last; ++k) v += cost.r[j][k] * g[k];
      const Real pull = q * v * cost.d[j];
      const Real scaled = cost.d[j] * curvature;
      curvature += pull * v;
      inverse = 1 / curvature;
      cost.d[j] = scaled * inverse;
      gain[j] = pull * inverse;
      LUSI_UNROLL
      for (int k = j + 1; k < kState; ++k) {
        if (j < last) cost.r[j][k] -= v * gain[k];
        gain[k] += gain[j] * cost.r[j][k];
      }
    }
    return q * inverse;
  }

  // Carries the cost from the right end of a gap to its left end, and writes the gap's link.
  static void cross_gap(Real gap, Real variance, Real scale, Cost& cost, Real* stored) {
    constexpr Modes<kDegree> kModes;
    Real link[kLinkSize] = {};
    Real power[kTaylor] = {1};
    LUSI_UNROLL
    for (int j = 1; j < kTaylor; ++j) power[j] = power[j - 1] * gap;
    LUSI_UNROLL
    for (int j = 0; j < kTaylor; ++j) link[j * kState + kValue + j] = 1;

    LUSI_UNROLL
    for (int l = 0; l < kTaylor; ++l) {
      const int last = kValue + kDegree - l;
      Real g[kState] = {};
      LUSI_UNROLL
      for (int j = 0; j <= kDegree - l; ++j) g[kValue + j] = power[kDegree - j] * kModes.g[l][j];
      Real gain[kState] = {};
      const Real spread = eliminate(g, last, variance * (2 * l + 1), cost, gain);
      Real effect[kTaylor] = {};  // of this w on z, through the controls eliminated before it
      LUSI_UNROLL
      for (int j = 0; j < kTaylor; ++j) {
        Real* row = link + j * kState;
        effect[j] = l == 0 ? g[kValue + j] : row[kValue] * g[kValue];
        LUSI_UNROLL
        for (int k = kValue + 1; k <= last; ++k) {
          if (l > 0) effect[j] += row[k] * g[k];
        }
        LUSI_UNROLL
        for (int k = 0; k < kState; ++k) row[k] -= effect[j] * gain[k];
      }
      add_noise(spread, effect, link);
    }

    LUSI_UNROLL
    for (int j = 0; j < kState; ++j) {
      cost.r[j][j] = 1;
      shift(gap, j < kValue ? 0 : j - kValue, cost.r[j] + kValue);
    }
    LUSI_UNROLL
    for (int j = 0; j < kTaylor; ++j) {
      Real* row = link + j * kState;
      shift(gap, 0, row + kValue);
      if constexpr (kCumulated) row[kValue] += scale * row[0];
    }
    if constexpr (kCumulated) link[kScale] = scale;
    LUSI_UNROLL
    for (int j = 0; j < kLinkSize; ++j) stored[j] = link[j];
  }

  // row' <- row' A, for a row that is zero before `first`: Horner's Taylor shift, transposed.
  static void shift(Real gap, int first, Real* row) {
    LUSI_UNROLL
    for (int pass = kDegree - 1; pass >= 0; --pass) {
      LUSI_UNROLL
      for (int j = pass; j < kDegree; ++j) {
        if (j >= first) row[j + 1] += gap * row[j];
      }
    }
  }

  // At the origin c is zero and f is free. The derivatives are zero too, unless the kernel has its
  // polynomial part, which charges gamma for each. Link 0 is then F = 0 and N = P^-1 on z.
  static Real close_origin(const Arrays& problem, Cost cost, Real* link) {
    if constexpr (kCumulated) cost.template add_square<kValue>(cost.d[0], cost.r[0]);
    const int free = problem.polynomial ? kTaylor : 1;
    for (int j = 1; j < free; ++j) {
      Real x[kState] = {};
      x[kValue + j] = 1;
      cost.template add_square<kValue>(problem.regularization, x);
    }
    for (int j = 0; j < kLinkSize; ++j) link[j] = 0;
    for (int k = 0; k < free; ++k) {
      Real column[kTaylor] = {};  // of R's inverse
      column[k] = 1;
      for (int j = k - 1; j >= 0; --j) {
        for (int m = j + 1; m <= k; ++m) column[j] -= cost.r[kValue + j][kValue + m] * column[m];
      }
      add_noise(1 / cost.d[kValue + k], column, link);
    }
    return cost.d[kValue];
  }

  template <typename Value>
  static void multiply_by_noise(const Real* link, const Value* p, Value* product) {
    LUSI_UNROLL
    for (int j = 0; j < kTaylor; ++j) {
      Value sum = link[noise_index(j, 0)] * p[kValue];
      LUSI_UNROLL
      for (int k = 1; k < kTaylor; ++k) sum += link[noise_index(j, k)] * p[kValue + k];
      product[j] = sum;
    }
  }

  // p <- F'p.
  template <typename Value>
  static void step_back(const Real* link, Value* p) {
    Value next[kState];
    LUSI_UNROLL
    for (int k = 0; k < kState; ++k) {
      next[k] = link[kDegree * kState + k] * p[kState - 1];
      if constexpr (kCumulated) {
        if (k == 0) next[k] += p[0];
        if (k == kValue) next[k] += link[kScale] * p[0];
      }
      LUSI_UNROLL
      for (int j = kDegree - 1; j >= 0; --j) next[k] += link[j * kState + k] * p[kValue + j];
    }
    LUSI_UNROLL
    for (int k = 0; k < kState; ++k) p[k] = next[k];
  }

  // u <- F u + (0, offset).
  template <typename Value>
  static void step_forward(const Real* link, const Value* offset, Value* u) {
    Value next[kTaylor];
    LUSI_UNROLL
    for (int j = 0; j < kTaylor; ++j) {
      next[j] = offset[j];
      LUSI_UNROLL
      for (int k = 0; k < kState; ++k) next[j] += link[j * kState + k] * u[k];
    }
    if constexpr (kCumulated) u[0] += link[kScale] * u[kValue];
    LUSI_UNROLL
    for (int j = 0; j < kTaylor; ++j) u[kValue + j] = next[j];
  }

  // covariance <- F covariance F' + N.
  static void propagate(const Real* link, Real (&covariance)[kState][kState]) {
    const Real none[kTaylor] = {};
    LUSI_UNROLL
    for (int j = 0; j < kState; ++j) step_forward(link, none, covariance[j]);
    Real half[kState][kState];
    LUSI_UNROLL
    for (int j = 0; j < kState; ++j) {
      LUSI_UNROLL
      for (int k = 0; k < kState; ++k) half[k][j] = covariance[j][k];
    }
    LUSI_UNROLL
    for (int j = 0; j < kState; ++j) {
      Real noise[kTaylor] = {};
      LUSI_UNROLL
      for (int k = 0; k < kTaylor; ++k) {
        if (j >= kValue) noise[k] = link[noise_index(j - kValue, k)];
      }
      step_forward(link, noise, half[j]);
      LUSI_UNROLL
      for (int k = 0; k < kState; ++k) covariance[j][k] = half[j][k];
    }
  }

  // For each knot, writes v_i and then V_ii less the variance of t_i that u_i does not explain.
  static void regress_tails(const Arrays& problem, const Real* links, Real* tails) {
    Real v[kState] = {};
    Real rest = 0;
    for (std::ptrdiff_t i = problem.n; i-- > 0;) {
      const Real step = problem.steps[i];
      v[0] += step;
      v[kValue] += step * problem.scale[i];
      rest += step;
      Real* tail = tails + i * (kState + 1);
      LUSI_UNROLL
      for (int j = 0; j < kState; ++j) tail[j] = v[j];
      tail[kState] = rest;

      const Real* link = links + (i + 1) * kLinkSize;
      Real spread[kTaylor];
      multiply_by_noise(link, v, spread);
      LUSI_UNROLL
      for (int j = 0; j < kTaylor; ++j) rest -= spread[j] * v[kValue + j];
      step_back(link, v);
    }
  }
};

template <typename Lanes, int kDegree = 0>
ChainKernels<typename Lanes::Real> kernels_for(int degree, bool cumulated) {
  if constexpr (kDegree < 3) {
    if (degree > kDegree) return kernels_for<Lanes, kDegree + 1>(degree, cumulated);
  }
  return cumulated ? Recursion<Lanes, kDegree, true>::kernels()
                   : Recursion<Lanes, kDegree, false>::kernels();
}

}  // namespace lusi::chain

#undef LUSI_UNROLL
#undef LUSI_KERNEL
