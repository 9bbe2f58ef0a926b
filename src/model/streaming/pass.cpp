// The public face of the passes.
#include "lusi/record_file.h"
#include "lusi/streaming.h"
#include "model/streaming/passes.h"

namespace lusi {

Tally::Tally() : findings_(std::make_unique<streaming::Findings>()) {}
Tally::Tally(Tally&&) noexcept = default;
Tally& Tally::operator=(Tally&&) noexcept = default;
Tally::~Tally() = default;

std::string Tally::to_bytes() const { return encode(to_record(*findings_)); }

Tally Tally::from_bytes(std::string_view bytes) {
  Tally tally;
  read_record(decode(bytes), "a tally", *tally.findings_);
  return tally;
}

Pass::Pass(streaming::Request request)
    : request_(std::make_shared<streaming::Request>(std::move(request))) {}

std::string Pass::stage() const {
  return request_->survey ? "sampling" : request_->summation ? "summing" : "checking";
}

void Pass::add(Tally& total, const Dataset& block, const Execution& execution) const {
  streaming::Findings& found = total.findings();
  if (block.table.rows() == 0) return;
  if (request_->survey) request_->survey->add(found.draws, block);
  if (request_->summation) request_->summation->add(found.sums, block, execution);
  if (request_->check) request_->check->add(found.checked, block, execution);
}

void Pass::merge(Tally& total, const Tally& part) const {
  streaming::Findings& found = total.findings();
  if (request_->survey) request_->survey->merge(found.draws, part.findings().draws);
  if (request_->summation) found.sums.merge(part.findings().sums);
  if (request_->check) request_->check->merge(found.checked, part.findings().checked);
}

std::string Pass::to_bytes() const { return encode(to_record(*request_)); }

Pass Pass::from_bytes(std::string_view bytes) {
  return Pass(from_record<streaming::Request>(decode(bytes), "a pass"));
}

Dataset draw_sample(const Sweep& sweep, Index rows, const std::vector<Predicate>& invariants,
                    const Execution& execution) {
  require(rows > 0, "a sample needs at least one row");
  const streaming::Survey survey{rows, invariants};
  return survey.finish(sweep(Pass({.survey = survey}), execution).findings().draws).data;
}

}  // namespace lusi
