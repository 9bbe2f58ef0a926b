#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace lusi {

// Input past these is refused with a LimitError before any work starts.
inline constexpr std::int64_t kMaxRows = 2'000'000'000;
inline constexpr std::int64_t kMaxColumns = 1'000'000;
inline constexpr std::int64_t kMaxClasses = 1'000;
inline constexpr std::int64_t kMaxLevels = 1'000'000;  // in one column
inline constexpr std::int64_t kMaxPredicates = 10'000;
inline constexpr std::int64_t kMaxModelBytes = std::int64_t{1} << 32;

// Half of what this process may use: physical memory, its control group's cap or its own limit.
double default_memory_bytes();

// "1.5 GB"
std::string format_bytes(double bytes);

// Throws a LimitError that gives both sizes and the advice, if `work` needs more than the budget.
void require_memory(double bytes, double budget_bytes, std::string_view work,
                    std::string_view advice);

}  // namespace lusi
