// Members that score a class by how near a row lies to the span of that class's rows in a kernel's
// feature space. The squared distance is the variance that a Gaussian process has left there,
//
//     v_c(x) = K(x, x) + ridge - k' (K_c + ridge I)^-1 k,      k_i = K(x_i, x) for rows i of c,
//
// and the score is -ln v_c(x). That sees where each class is dense and how it is spread, which a
// fit to the labels does not, so its errors differ from those of the other members.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "auto/family.h"
#include "auto/scene.h"
#include "lusi/kernel.h"

namespace lusi::automatic {

// The rows of one class in one region.
struct ClassSpan {
  Indices rows;
  std::vector<float> inverse;  // of the Cholesky factor of K_c + ridge I, as in span_loops.h
};

struct Spans {
  RowView view = RowView::standard;
  Kernel kernel;
  double factor = 1;
  std::vector<std::vector<ClassSpan>> regions;  // far larger than the rows, so rebuilt on loading

  Matrix scores(const Queries& queries, Index outputs, const Execution& execution) const;

  // After reading the fields: rebuilds `regions`, or throws InputError.
  void restore(const Views& training, const Partition& partition, const std::vector<int>& labels,
               Index classes, const Execution& execution);

  void fields(auto&& visit) {
    visit("view", view);
    visit("kernel", kernel);
    visit("factor", factor);
  }
};

std::unique_ptr<Family> span_family(std::string name, RowView view, const Scene& scene,
                                    const Execution& execution);

}  // namespace lusi::automatic
