#ifndef NESTFOLD_COMPAT_CONTAINERS_H
#define NESTFOLD_COMPAT_CONTAINERS_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/STLExtras.h"

/// What LLVM's containers have as members only in its later versions.
namespace nestfold {

template <typename Set, typename Range> void insertAll(Set &Into, Range &&All) {
  Into.insert(llvm::adl_begin(All), llvm::adl_end(All));
}

template <typename Set, typename Range> Set setOf(Range &&All) {
  return Set(llvm::adl_begin(All), llvm::adl_end(All));
}

template <typename Map>
typename Map::mapped_type lookupOr(const Map &In,
                                   const typename Map::key_type &Key,
                                   typename Map::mapped_type Otherwise) {
  auto Found = In.find(Key);
  return Found == In.end() ? Otherwise : Found->second;
}

/// Drops the first of \p All, and returns it.
template <typename Element>
const Element &takeFirst(llvm::ArrayRef<Element> &All) {
  return std::exchange(All, All.drop_front()).front();
}

} // namespace nestfold

#endif
