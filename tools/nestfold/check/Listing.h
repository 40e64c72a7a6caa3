#ifndef NESTFOLD_CHECK_LISTING_H
#define NESTFOLD_CHECK_LISTING_H

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/ModuleSlotTracker.h"

namespace llvm {
class Metadata;
} // namespace llvm

namespace nestfold::check {

/// Tells whether a function is the same in two modules. Its printed text
/// cannot: there, attributes and metadata are numbers whose meaning stands
/// elsewhere.
class Listings {
public:
  explicit Listings(const llvm::Module &M) : Slots(&M) {}

  /// \p F as text, with its attributes, its metadata, and the constants and
  /// types that it uses spelled out, and without its debug information.
  std::string of(const llvm::Function &F);

private:
  void spell(const llvm::Metadata *Node, llvm::raw_ostream &OS);
  void spell(const llvm::Value *Operand, llvm::raw_ostream &OS);

  llvm::ModuleSlotTracker Slots;
  /// What the listing in hand has spelled out already, in order.
  llvm::DenseMap<const void *, unsigned> Spelled;
};

} // namespace nestfold::check

#endif
