#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace lusi {

// Numbers from 0 the sets of rows that must be left out together: the rows of one group, and rows
// with equal keys (a hash of their features), which may be copies. The numbers follow the keys and
// not the order of the rows. `groups` may be empty.
///
// Ten or more rows with one key are a common case and not copies if their targets differ or they
// make up a tenth of the table. They are not joined, because new rows will repeat them too: a table
// with one binary column would otherwise be trained on one value and scored on the other.
std::vector<std::int64_t> leave_out_units(std::span<const std::uint64_t> keys,
                                          std::span<const double> targets,
                                          std::span<const std::int64_t> groups);

// Gives each row a fold below `folds`, so that each unit lies in one fold and the folds hold about
// the same weight of each stratum (class). No fold is empty unless there are fewer units than
// folds. Units and strata are numbered from 0. Empty `units` make each row a unit; empty `weights`
// are 1.
std::vector<int> assign_folds(std::span<const std::int64_t> units, std::span<const int> strata,
                              std::span<const double> weights, int folds, std::uint64_t seed);

}  // namespace lusi
