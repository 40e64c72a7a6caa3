#include "form/Enclosure.h"

#include "compat/Containers.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/Function.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/Instruction.h"

using namespace llvm;

namespace nestfold {

/// Only its name tells a region from a static function that is a callback.
static bool isRegion(const Function &F) {
  static constexpr StringLiteral Signs[] = {".omp_", "__omp_", "_block_invoke",
                                            "__captured_stmt"};
  return any_of(Signs,
                [&](StringRef Sign) { return F.getName().contains(Sign); });
}

SmallVector<const Function *, 2> parentsOfRegion(const Function &F) {
  if (!isRegion(F))
    return {};
  SmallSetVector<const Function *, 2> Parents;
  // A block that captures nothing is reached through a constant.
  auto Users = setOf<SmallSetVector<const User *, 8>>(F.users());
  for (unsigned Next = 0; Next < Users.size(); ++Next) {
    const User *U = Users[Next];
    if (const auto *I = dyn_cast<Instruction>(U))
      Parents.insert(I->getFunction());
    else if (!isa<Function>(U))
      insertAll(Users, U->users());
  }
  return Parents.takeVector();
}

bool isLocalEntity(StringRef Symbol) { return Symbol.starts_with("_ZZ"); }

static bool isConstructorOrDestructor(StringRef Symbol) {
  ItaniumPartialDemangler Demangler;
  std::string Terminated = Symbol.str();
  return !Demangler.partialDemangle(Terminated.c_str()) &&
         Demangler.isCtorOrDtor();
}

// A local entity is spelled `_Z Z <its function> E <entity>`, and its function
// may be local in turn. So the outermost function follows the last leading Z.
bool isLocalTo(StringRef Inner, StringRef Outer) {
  // Suffixes such as `.__uniq.1` are no part of the mangled name.
  Outer = Outer.split('.').first;
  std::string Wanted = Outer.starts_with("_Z")
                           ? Outer.drop_front(2).ltrim('Z').str()
                           : utostr(Outer.size()) + Outer.str();
  Wanted += 'E';
  StringRef Found = Inner.drop_front(2).ltrim('Z').take_front(Wanted.size());
  if (Found.size() != Wanted.size())
    return false;
  size_t At = mismatch(Found, Wanted).first - Found.begin();
  if (At == Found.size())
    return true;
  // Local entities name the variant C1 or D1, whichever is emitted.
  if (At == 0 || Found[At] != '1' || !StringRef("CD").contains(Found[At - 1]))
    return false;
  Wanted[At] = '1';
  return Found == Wanted && isConstructorOrDestructor(Outer);
}

} // namespace nestfold
