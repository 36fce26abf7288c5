#include "pool/idle.h"

#include "gpu/names.h"

namespace tranche::pool {

bool holdsGpus(const api::AllocationResult& allocation) {
  return std::ranges::any_of(allocation.results, [](const auto& result) {
    return result.id.driver == gpu::kDriverName && !result.adminAccess.value_or(false);
  });
}

}  // namespace tranche::pool
