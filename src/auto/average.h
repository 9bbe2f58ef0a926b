// The weighted average of the members' logits.
#pragma once

#include <vector>

#include "auto/family.h"
#include "auto/stacking.h"
#include "lusi/auto_classifier.h"

namespace lusi::automatic {

class Average {
 public:
  // Fits a link to each member, and then the weights, by the held-out scores of these rows.
  Average(const Families& families, const Sample& sample, const Indices& rows,
          const AutoOptions& options, const Execution& execution);

  std::vector<double> family_weights() const;

  // Of the average, for each of the rows.
  Matrix held_out_logits() const { return last_.apply(weighted_sum(logits_, weights_)); }

  // Moves the families that have any weight into the ensemble. Describes all, heaviest first.
  std::vector<MemberSummary> keep(Families& families, Ensemble& ensemble) const;

 private:
  void weigh(const Families& families);
  void thin(const Vector& mixture, Indices kept);
  void choose_best();

  Outcomes outcomes_;
  // For each member:
  std::vector<std::size_t> family_;
  std::vector<Link> links_;
  std::vector<Matrix> logits_;
  Vector weights_;
  Link last_;  // from the mean of the logits to the answer
};

}  // namespace lusi::automatic
