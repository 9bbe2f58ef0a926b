#include "lusi/study/analysis.h"

#include <cmath>

namespace lusi::study {
namespace {

using Series = std::vector<double>;  // one score for each sample

Series series(const Results& results, Perspective perspective, Index size, Index metric,
              const Family& family) {
  const bool priori = perspective == Perspective::priori;
  const RowMatrix& scores = results.scores(size, priori, metric);
  const RowMatrix& criterion = results.scores(
      size, false, perspective == Perspective::validated ? *results.design().criterion : metric);
  const Index fixed = priori ? results.best(size, metric, family) : 0;
  Series chosen(scores.rows());
  for (Index row = 0; row < scores.rows(); ++row) {
    chosen[row] = scores(row, priori ? fixed : first_best(&criterion(row, 0), family.candidates));
  }
  return chosen;
}

Finding described(Finding finding, const Series& values, double confidence) {
  finding.samples = std::ssize(values);
  finding.moments = describe(values);
  finding.mean = mean_interval(values, confidence);
  finding.median = median_interval(values, confidence);
  return finding;
}

void add_findings(const Results& results, Perspective perspective, Index metric, Index size,
                  Analysis& analysis) {
  const Design& design = results.design();
  const double confidence = design.settings.confidence;
  std::vector<Series> scores;
  scores.reserve(design.families.size());
  for (const Family& family : design.families) {
    scores.push_back(series(results, perspective, size, metric, family));
  }
  const auto about = [&](Index family) {
    Finding finding;
    finding.perspective = perspective;
    finding.metric = design.measures[metric];
    finding.sample_size = size;
    finding.model_class = design.families[family].name;
    return finding;
  };
  const auto compared = [&](const Contrast& contrast) {
    Series gains = scores[contrast.first];
    for (std::size_t i = 0; i < gains.size(); ++i) {
      gains[i] -= scores[contrast.second][i];
      if (std::abs(gains[i]) < kScoreResolution) gains[i] = 0;
    }
    Finding finding = about(contrast.first);
    finding.versus = design.families[contrast.second].name;
    finding.effect = contrast.effect;
    return described(finding, gains, confidence);
  };
  for (Index k = 0; k < design.classes; ++k) {
    analysis.marginals.push_back(described(about(k), scores[k], confidence));
  }
  for (const Contrast& pair : design.pairs) analysis.differences.push_back(compared(pair));
  for (const Contrast& effect : design.effects) analysis.effects.push_back(compared(effect));
}

void add_choices(const Results& results, Index metric, Index size, Analysis& analysis) {
  const Design& design = results.design();
  for (Index k = 0; k < design.classes; ++k) {
    const Index best = results.best(size, metric, design.families[k]);
    analysis.best.push_back({design.measures[metric], size, design.families[k].name,
                             Record{design.candidates[best].point},
                             results.scores(size, false, metric).col(best).mean()});
  }
}

}  // namespace

Analysis analyse(const Results& results) {
  require(results.pending().empty(), "the study is not finished; run it again to resume it");
  const Design& design = results.design();
  std::vector<Perspective> perspectives{Perspective::priori, Perspective::posteriori};
  if (design.criterion) perspectives.push_back(Perspective::validated);

  Analysis analysis;
  for (const Perspective perspective : perspectives) {
    for (Index metric = 0; metric < design.metrics; ++metric) {
      for (const Index size : design.settings.sizes) {
        add_findings(results, perspective, metric, size, analysis);
        if (perspective == Perspective::priori) add_choices(results, metric, size, analysis);
      }
    }
  }
  for (const Index size : design.settings.sizes) {
    analysis.fits += results.scores(size, false, 0).size();
    analysis.refits += results.scores(size, true, 0).array().isFinite().count();
    if (design.stabilised) {
      analysis.stabilised += (results.scores(size, false, *design.stabilised).array() > 0).count();
    }
  }
  return analysis;
}

}  // namespace lusi::study
