// Cuts a large sample into overlapping regions, each small enough for an exact kernel solution.
// That keeps time linear in the rows and, unlike a low rank, loses none of the fine detail.
#pragma once

#include <vector>

#include "auto/views.h"
#include "features/sort.h"

namespace lusi::automatic {

// Up to this many rows there is one region.
inline constexpr Index kRegionRows = 1200;

struct Region {
  Indices rows;     // to fit on: first those that lie inside, then the nearest from outside
  Index owned = 0;  // how many lie inside

  Indices owned_rows() const { return {rows.begin(), rows.begin() + owned}; }

  void fields(auto&& visit) {
    visit("rows", rows);
    visit("owned", owned);
  }
};

struct Partition {
  // A node that covers `count` regions sends a point to the first count / 2 of them if its
  // projection on the node's direction is at most the threshold. Nodes are in preorder.
  RowMatrix directions;
  std::vector<double> thresholds;
  std::vector<Region> regions;

  // Halves the points again and again across their main axis, with columns times positive `scales`.
  static Partition fit(const Points& points, const Vector& scales);

  // For each region, the points that lie in it.
  std::vector<Indices> route(const Points& points) const;

  // Throws InputError unless it is safe on these training points.
  void validate(const Points& points) const;

  void fields(auto&& visit) {
    visit("directions", directions);
    visit("thresholds", thresholds);
    visit("regions", regions);
  }
};

// The rows to predict that lie in one region.
struct Queries {
  const Views& training;
  Index region;
  const Indices& centres;  // the region's rows of `training`
  const Views& views;
  const Indices& rows;  // of `views`
};

}  // namespace lusi::automatic
