#include "study/trainer_options.h"

#include "study/records.h"

namespace lusi::study {
namespace {

Record::List listed(const Record& value) {
  if (value.is_null()) return {};
  const auto* items = std::get_if<Record::List>(&value.value);
  return items != nullptr ? *items : Record::List{value};
}

Record predicate_record(const Record& item) {
  const auto* form = std::get_if<std::string>(&item.value);
  if (form == nullptr) return item;
  if (!function_name(item)) return to_record(Predicate::parse(*form));
  Predicate custom;
  custom.kind = PredicateKind::custom;
  custom.name = *form;
  return to_record(custom);
}

}  // namespace

LusiOptions trainer_options(const Record& options) {
  Record::Fields fields = options.as_fields("a class");
  for (auto& [name, value] : fields) {
    if (name == "scaling" && (value.is_null() || value.is_auto())) value = {value.is_auto()};
    if (name == "delta") value = {listed(value)};
    if (name != "invariants") continue;
    Record::List predicates = listed(value);
    for (Record& item : predicates) item = predicate_record(item);
    value = {predicates};
  }
  auto result = from_record<LusiOptions>({fields}, "a model");
  if (options.find("selection_threshold") != nullptr) result.selection = Selection::threshold;
  require(result.kernel != KernelKind::precomputed, "a study cannot use a precomputed kernel");
  result.validate();
  return result;
}

}  // namespace lusi::study
