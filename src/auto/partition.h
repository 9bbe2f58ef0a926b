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

  // Halves `rows` again and again across their main axis, with columns scaled as by `gather`.
  // It sees no labels.
  static Partition fit(const Points& points, const Indices& rows, const Vector& scales = {});

  // For each region, those of `rows` that lie in it.
  std::vector<Indices> route(const Points& points, const Indices& rows) const;

  // Throws InputError unless it is safe on these training points.
  void validate(const Points& points) const;

  void fields(auto&& visit) {
    visit("directions", directions);
    visit("thresholds", thresholds);
    visit("regions", regions);
  }
};

}  // namespace lusi::automatic
