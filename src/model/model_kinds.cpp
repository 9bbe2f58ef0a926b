// The one place that knows every subclass of Model.
#include "model/model_kinds.h"

#include "lusi/auto_classifier.h"
#include "lusi/calibrator.h"
#include "lusi/lusi_model.h"

namespace lusi {
namespace {

template <typename... Kinds>
std::unique_ptr<Model> first_of([[maybe_unused]] std::string_view kind) {
  std::unique_ptr<Model> model;
  ((model = Kinds().kind() == kind ? std::make_unique<Kinds>() : std::move(model)), ...);
  return model;
}

}  // namespace

std::unique_ptr<Model> make_model(std::string_view kind) {
  return first_of<AutoModel, Calibrator, LusiModel>(kind);
}

}  // namespace lusi
