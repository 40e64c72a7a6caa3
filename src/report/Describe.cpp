#include "report/Describe.h"

#include "report/Source.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"

using namespace llvm;

namespace nestfold {

std::string readableName(StringRef Symbol) {
  std::string Name = demangle(Symbol);
  auto [Path, Hash] = StringRef(Name).rsplit("::h");
  Hash = Hash.split(' ').first;
  if (Hash.size() != 16 || !all_of(Hash, isHexDigit))
    return Name;
  static constexpr std::pair<StringLiteral, StringLiteral> Escapes[] = {
      {"_$LT$", "<"}, {"$LT$", "<"},  {"$GT$", ">"},   {"$RF$", "&"},
      {"$LP$", "("},  {"$RP$", ")"},  {"$C$", ","},    {"$u20$", " "},
      {"$u5b$", "["}, {"$u5d$", "]"}, {"_$u7b$", "{"}, {"$u7b$", "{"},
      {"$u7d$", "}"}, {"..", "::"}};
  Name = Path.str();
  for (auto [Escaped, Plain] : Escapes)
    Name = join(split(Name, Escaped), Plain);
  return Name;
}

static StringRef fileOf(const DIScope *Scope) {
  return Scope ? sys::path::filename(Scope->getFilename()) : "";
}

static std::string lineOf(const DILocation &At, const Function &F) {
  StringRef File = fileOf(At.getScope());
  if (File == fileOf(F.getSubprogram()))
    return formatv("line {0}", At.getLine());
  return formatv("line {0} of {1}", At.getLine(), File);
}

std::string seenFrom(const Loop &L, StringRef Text) {
  const DILocation *Start = startOf(L);
  StringRef Home = fileOf(L.getHeader()->getParent()->getSubprogram());
  if (!Start || Home.empty() || fileOf(Start->getScope()) == Home)
    return Text.str();
  std::string Own = (" of " + fileOf(Start->getScope())).str(), Seen;
  for (size_t At; (At = Text.find("line ")) != StringRef::npos;) {
    StringRef Head = Text.take_front(Text.find_if_not(isDigit, At + 5));
    Seen += Head;
    Text = Text.drop_front(Head.size());
    if (isDigit(Head.back()) && !Text.consume_front(Own) &&
        !Text.starts_with(" of "))
      Seen += (" of " + Home).str();
  }
  return Seen + Text.str();
}

/// The user's own name is the one that has been inlined least.
static std::string variableOf(const Value &V, unsigned MostInlined = UINT_MAX) {
  if (!isa<Instruction, Argument>(V))
    return "";
  SmallVector<DbgVariableRecord *> Records;
  findDbgValues(const_cast<Value *>(&V), Records);
  append_range(Records, findDVRDeclares(const_cast<Value *>(&V)));
  // At -O1 and above, clang describes a local array by its assignments.
  if (const auto *Local = dyn_cast<AllocaInst>(&V))
    append_range(Records, at::getDVRAssignmentMarkers(Local));
  auto DepthOf = [](const DbgVariableRecord *Record) {
    return inliningDepthOf(Record->getDebugLoc());
  };
  erase_if(Records, [&](const DbgVariableRecord *Record) {
    // The parameters of an inlined accessor say nothing about the caller.
    const DILocation *At = Record->getDebugLoc();
    bool IsBorrowed =
        userLocation(At) != At ||
        (DepthOf(Record) > 1 && Record->getVariable()->getName() == "self");
    return Record->getVariable()->isArtificial() || IsBorrowed ||
           DepthOf(Record) > MostInlined;
  });
  // A Rust counter is also a part of the hidden variable `iter`, and variables
  // that are declared later are copies.
  auto Rank = [&](const DbgVariableRecord *Record) {
    return std::tuple(DepthOf(Record), Record->getExpression()->isFragment(),
                      Record->getVariable()->getLine());
  };
  const auto *Outermost =
      min_element(Records, [&](auto *A, auto *B) { return Rank(A) < Rank(B); });
  return Records.empty() ? "" : (*Outermost)->getVariable()->getName().str();
}

static std::string atLineOf(const Instruction &I) {
  const DILocation *At = userLocation(I.getDebugLoc());
  return At && At->getLine() != 0 ? " at " + lineOf(*At, *I.getFunction()) : "";
}

/// With debug information, LLVM's own names for instructions only mislead.
static bool hasUsefulName(const Value &V) {
  const auto *I = dyn_cast<Instruction>(&V);
  return V.hasName() &&
         (!I || isa<AllocaInst>(I) || !I->getFunction()->getSubprogram());
}

std::string nameOf(const Value &V) {
  if (std::string Variable = variableOf(V); !Variable.empty())
    return Variable;
  // rustc passes a slice `a` as `a.0` and `a.1`.
  if (hasUsefulName(V))
    return isa<Argument>(V) && !V.getName().starts_with(".")
               ? V.getName().split('.').first.str()
               : readableName(V.getName());
  if (const auto *Arg = dyn_cast<Argument>(&V))
    return formatv("argument {0}", Arg->getArgNo() + 1);
  if (isa<CastInst, FreezeInst>(V))
    return nameOf(*cast<Instruction>(V).getOperand(0));
  if (const auto *Call = dyn_cast<CallBase>(&V);
      Call && Call->getCalledFunction() && !isa<IntrinsicInst>(Call))
    return "the result of " +
           readableName(Call->getCalledFunction()->getName());
  if (const auto *I = dyn_cast<Instruction>(&V); I && !atLineOf(*I).empty())
    return (isa<AllocaInst>(I) ? "the temporary" : "the value") + atLineOf(*I);
  return isa<AllocaInst>(V) ? "a temporary" : "a value";
}

std::string arrayNameOf(const Value &Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(&Pointer, Objects);
  const Value *Object = Objects.empty() ? &Pointer : Objects.front();
  const Value *Holder = Object;
  for (unsigned Steps = 0;
       Steps < 4 && isa<LoadInst>(Holder) && variableOf(*Holder).empty();
       ++Steps)
    Holder = getUnderlyingObject(cast<LoadInst>(Holder)->getPointerOperand());
  return (Holder == Object ? "" : "the array in ") + nameOf(*Holder);
}

/// The user wrote no call where LLVM has an intrinsic.
static std::string roleOfCall(const CallBase &Call) {
  if (const auto *Block = dyn_cast<AnyMemIntrinsic>(&Call))
    return (isa<AnyMemSetInst>(Block) ? "the fill of " : "the copy to ") +
           arrayNameOf(*Block->getRawDest());
  if (is_contained({Intrinsic::stacksave, Intrinsic::stackrestore},
                   Call.getIntrinsicID()))
    return "the variable-length array";
  if (Call.isLifetimeStartOrEnd())
    return "the declaration of " + arrayNameOf(*Call.getArgOperand(0));
  if (Call.isInlineAsm())
    return "the inline assembly";
  const Function *Callee = Call.getCalledFunction();
  if (!Callee)
    return "the call through a pointer";
  // _FORTIFY_SOURCE turns memcpy into __memcpy_chk.
  if (StringRef Plain = Callee->getName();
      Plain.consume_front("__") && Plain.consume_back("_chk"))
    return "the fortified " + Plain.str();
  if (!Callee->isIntrinsic())
    return "the call to " + readableName(Callee->getName());
  StringRef Name = Intrinsic::getBaseName(Callee->getIntrinsicID());
  return "the built-in " + Name.split('.').second.str();
}

static std::string roleOf(const Instruction &I) {
  if (const auto *Store = dyn_cast<StoreInst>(&I))
    return "the store to " + arrayNameOf(*Store->getPointerOperand());
  if (const auto *Load = dyn_cast<LoadInst>(&I))
    return "the load from " + arrayNameOf(*Load->getPointerOperand());
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return roleOfCall(*Call);
  if (const auto *Local = dyn_cast<AllocaInst>(&I);
      Local && !Local->isStaticAlloca())
    return "the variable-length array";
  if (std::string Variable = variableOf(I); !Variable.empty())
    return "the variable " + Variable;
  if (isa<PHINode>(I))
    return hasUsefulName(I) ? "the variable " + I.getName().str()
                            : "a variable";
  if (I.isTerminator())
    return "the branch";
  return isa<CmpInst>(I) ? "the comparison" : "the computation";
}

std::string describe(const Instruction &I) {
  // A nameless array is told by its line, which may be this one.
  std::string Role = roleOf(I), Line = atLineOf(I);
  return StringRef(Role).ends_with(Line) ? Role : Role + Line;
}

std::string placeOf(const Loop &L) {
  if (const DILocation *Start = startOf(L))
    return lineOf(*Start, *L.getHeader()->getParent());
  return L.getName().str();
}

std::string labelOf(const Loop &L) {
  if (const BasicBlock *Latch = L.getLoopLatch())
    for (const PHINode &Phi : L.getHeader()->phis()) {
      const auto *Next =
          dyn_cast<BinaryOperator>(Phi.getIncomingValueForBlock(Latch));
      if (!Next || !isa<ConstantInt>(Next->getOperand(1)))
        continue;
      if (std::string Variable = variableOf(Phi, inliningDepthOf(startOf(L)));
          !Variable.empty())
        return Variable;
    }
  return "at " + placeOf(L);
}

} // namespace nestfold
