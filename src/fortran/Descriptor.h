#ifndef NESTFOLD_FORTRAN_DESCRIPTOR_H
#define NESTFOLD_FORTRAN_DESCRIPTOR_H

#include "fortran/Section.h"
#include "report/Refusal.h"

#include <map>

/// The descriptor of an array on a 64-bit target, which is `CFI_cdesc_t` of
/// flang's ISO_Fortran_binding.h.
namespace nestfold::fortran {

/// The offsets of its fields.
namespace field {
constexpr unsigned Base = 0, Bytes = 8, Version = 16, Rank = 20, Type = 21,
                   Attribute = 22, Extra = 23;
constexpr unsigned lowerBound(unsigned Axis) { return 24 + (24 * Axis); }
constexpr unsigned extent(unsigned Axis) { return lowerBound(Axis) + 8; }
constexpr unsigned stride(unsigned Axis) { return lowerBound(Axis) + 16; }
} // namespace field

/// Values of the fields Attribute and Type.
constexpr unsigned Allocatable = 2, Character = 40;

/// The rank of a descriptor that is a variable of its own. Refuses derived
/// types, which have a longer descriptor, and ranks past the budget.
Result<unsigned> rankOf(const llvm::Value &Descriptor);

llvm::Value *loadField(llvm::IRBuilderBase &B, llvm::Value *Descriptor,
                       unsigned Offset);
void storeField(llvm::IRBuilderBase &B, llvm::Value *Descriptor,
                unsigned Offset, llvm::Value *V);
Section loadSection(llvm::IRBuilderBase &B, llvm::Value *Descriptor,
                    unsigned Rank);
/// Every lower bound becomes 1.
void storeSection(llvm::IRBuilderBase &B, llvm::Value *Descriptor,
                  const Section &S);

/// All that a function does with a descriptor that it builds for one call.
struct LocalDescriptor {
  /// By offset. Each field is stored once at most.
  std::map<unsigned, llvm::StoreInst *> Stores;
  /// Loads of whole fields, and copies that leave out the base.
  llvm::SmallVector<std::pair<llvm::Instruction *, unsigned>> Reads;

  /// Null if the field is not stored.
  llvm::Value *operator[](unsigned Offset) const;
};

/// Nothing if the function also uses \p Descriptor in another way.
std::optional<LocalDescriptor> usesOf(llvm::Value &Descriptor,
                                      const llvm::CallInst &Call);

} // namespace nestfold::fortran

#endif
