// The exact estimator on rows that come in blocks: from a file, or from the workers of a cluster.
//
// The fit makes a few passes. Each leaves a Tally of fixed size, and tallies of different blocks
// merge in any order. The model does not depend on how the rows are split, except by rounding.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lusi/lusi_model.h"

namespace lusi {

namespace streaming {
struct Request;
struct Findings;
}  // namespace streaming

// What a Pass has found in some blocks. A new one has seen none.
class Tally {
 public:
  Tally();
  Tally(Tally&&) noexcept;
  Tally& operator=(Tally&&) noexcept;
  ~Tally();

  // For another process of the same program; these bytes are not a storage format.
  std::string to_bytes() const;
  static Tally from_bytes(std::string_view bytes);

  streaming::Findings& findings() { return *findings_; }
  const streaming::Findings& findings() const { return *findings_; }

 private:
  std::unique_ptr<streaming::Findings> findings_;
};

// One look at every row. Its methods may run on several threads, each with its own Tally.
class Pass {
 public:
  explicit Pass(streaming::Request request);

  // What it does, for a progress bar.
  std::string stage() const;

  // All blocks have the same columns and classes, but each may have its own levels.
  void add(Tally& total, const Dataset& block, const Execution& execution) const;
  void merge(Tally& total, const Tally& part) const;

  std::string to_bytes() const;
  static Pass from_bytes(std::string_view bytes);

 private:
  std::shared_ptr<const streaming::Request> request_;
};

// Shows every row to the pass once, and returns the total.
using Sweep = std::function<Tally(const Pass&, const Execution&)>;

// About `rows` distinct rows, chosen by their hash and weighted by their copies. Among them are
// every class and every group of the invariants.
Dataset draw_sample(const Sweep& sweep, Index rows, const std::vector<Predicate>& invariants,
                    const Execution& execution);

// The option that needs all rows in memory at once, if there is one.
std::optional<std::string> streaming_obstacle(const LusiOptions& options, Index columns);

// The model that fit_lusi gives on all the rows. Throws InputError if there is an obstacle.
LusiModel fit_lusi_streamed(const Sweep& sweep, Index columns, const LusiOptions& options = {},
                            const Execution& execution = Execution());

}  // namespace lusi
