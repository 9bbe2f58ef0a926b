#pragma once

#include "calibration/score_bins.h"
#include "lusi/spline.h"

namespace lusi {

// The probability of label 1 as a piecewise linear function of the score, inside (0, 1).
Spline calibration_curve(const ScoreBins& bins, bool monotone);

}  // namespace lusi
