#include "reroll/straight/Trial.h"

#include "form/LoopMarks.h"
#include "reroll/straight/Excerpt.h"

#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"

using namespace llvm;

namespace nestfold::straight {

/// The instructions of the callers in a trial, and of all neighbours.
constexpr unsigned CallerBudget = 2000, NeighbourBudget = 6000;
/// A larger function, as the front end writes it, seldom vanishes when inlined.
constexpr unsigned LargestInlined = 300;

static bool mayBeInlined(const Function &F) {
  return F.hasFnAttribute(Attribute::AlwaysInline) ||
         (!F.isDeclaration() && !F.hasFnAttribute(Attribute::NoInline) &&
          F.getInstructionCount() <= LargestInlined);
}

Trial::Trial(Function &F, Pipeline Ahead, BackEnd &Compiler)
    : F(F), Ahead(Ahead), Compiler(Compiler) {
  Functions.insert(&F);
  if (Ahead.Part != Pipeline::Whole)
    return;
  addCallers();
  addCallees();
}

unsigned Trial::size() const { return F.getInstructionCount() + Size; }

/// A caller may pass constants that make the copies vanish.
void Trial::addCallers() {
  for (unsigned Next = 0; Next < Functions.size(); ++Next) {
    const Function &Callee = *Functions[Next];
    if (Next ? !Callee.isDiscardableIfUnused() || !mayBeInlined(Callee)
             : !Callee.isDiscardableIfUnused() && !mayBeInlined(Callee))
      continue;
    for (const User *U : Callee.users()) {
      const auto *Call = dyn_cast<CallBase>(U);
      const Function *Caller = Call ? Call->getFunction() : nullptr;
      if (!Caller || isGenerated(*Caller) || Functions.contains(Caller))
        continue;
      unsigned Added = Caller->getInstructionCount();
      if (Size + Added > CallerBudget) {
        // Nothing would show what a small function does to its callers.
        if (!Next && mayBeInlined(F) && any_of(Call->args(), IsaPred<Constant>))
          Size = NeighbourBudget + 1;
        return;
      }
      Size += Added;
      Functions.insert(Caller);
    }
  }
}

/// Whether \p Call may pass on a constant of \p F to a body that LLVM can
/// specialise. The program may link only once a branch on it has gone.
static bool mayNeedConstants(const CallBase &Call, const Function &F) {
  return !Call.isNoInline() && !Call.getCalledFunction()->isInterposable() &&
         any_of(Call.args(), [&](const Value *Given) {
           return Call.getFunction() == &F ? isa<Constant>(Given)
                                           : Given->getType()->isIntegerTy();
         });
}

void Trial::addCallees() {
  for (unsigned Next = 0; Next < Functions.size() && Size <= NeighbourBudget;
       ++Next)
    for (const Instruction &I : instructions(*Functions[Next]))
      if (const auto *Call = dyn_cast<CallBase>(&I))
        if (const Function *Callee = Call->getCalledFunction();
            Callee && !Functions.contains(Callee) && !Callee->isDeclaration() &&
            (mayBeInlined(*Callee) || mayNeedConstants(*Call, F))) {
          Functions.insert(Callee);
          Size += Callee->getInstructionCount();
        }
}

/// Whether \p Holds for some user of \p C, or of a constant made from it. It is
/// given the user's function, or null for a global.
static bool anyUser(const Constant &C,
                    function_ref<bool(const Function *)> Holds) {
  return any_of(C.users(), [&](const User *U) {
    if (const auto *I = dyn_cast<Instruction>(U))
      return Holds(I->getFunction());
    return isa<GlobalValue>(U) ? Holds(nullptr)
                               : anyUser(*cast<Constant>(U), Holds);
  });
}

bool Trial::isUsedElsewhere(const GlobalValue &Global) const {
  return anyUser(Global, [&](const Function *User) {
    return !User || !(Functions.contains(User) || isGenerated(*User));
  });
}

std::optional<Footprint> Trial::measure(Function &Body) const {
  if (Size > NeighbourBudget)
    return std::nullopt;
  auto MustStay = [&](const GlobalValue &Global) {
    if (Ahead.Part == Pipeline::Whole)
      return Global.use_empty() || isUsedElsewhere(Global);
    // Past inlining, only equal constants may yet be merged.
    return isa<Function>(Global) || !Global.hasPrivateLinkage();
  };
  std::unique_ptr<Module> M =
      makeExcerpt(Functions.getArrayRef(), Body, MustStay);
  if (verifyModule(*M))
    return std::nullopt;
  SmallString<0> Bitcode;
  raw_svector_ostream Stream(Bitcode);
  WriteBitcodeToFile(*M, Stream, /*ShouldPreserveUseListOrder=*/true);
  std::optional<Footprint> Found = Compiler.compile(Bitcode, F, Ahead);
  // What the real module defines is no new need.
  if (Found)
    std::erase_if(Found->Needs, [&](const std::string &Name) {
      const GlobalValue *Own = F.getParent()->getNamedValue(Name);
      return Own && !Own->isDeclarationForLinker();
    });
  return Found;
}

} // namespace nestfold::straight
