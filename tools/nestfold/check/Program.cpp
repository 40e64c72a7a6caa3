#include "check/Program.h"

#include "check/Isolate.h"
#include "compat/IR.h"
#include "report/Roles.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/xxhash.h"
#include "llvm/Transforms/Utils/Cloning.h"

using namespace llvm;
using namespace llvm::PatternMatch;

namespace nestfold::check {

constexpr StringLiteral EntryName = "nestfold.entry";
/// A condition with more comparisons than this is not taken apart further.
constexpr unsigned ComparisonBudget = 256;

/// A function of the C library that takes and gives only numbers, such as sqrt.
/// These have no effect to record, and really run.
static bool isMathematical(const Function &F) {
  static const TargetLibraryInfoImpl Library(tripleOf(*F.getParent()));
  ArrayRef<Type *> Types = F.getFunctionType()->subtypes();
  LibFunc Known;
  return F.isDeclaration() && TargetLibraryInfo(Library).getLibFunc(F, Known) &&
         any_of(Types, [](Type *T) { return T->isFloatingPointTy(); }) &&
         none_of(Types, [](Type *T) { return T->isPointerTy(); });
}

static Stub stubFor(const CallBase &Call) {
  StringRef Name = Call.getCalledOperand()->getName();
  if (!Call.getCalledFunction() || Call.arg_empty())
    return Stub::Record;
  if (is_contained({"malloc", "aligned_alloc", "_Znwm", "_Znam",
                    "_ZnwmSt11align_val_t", "_ZnamSt11align_val_t"},
                   Name))
    return Stub::Allocate;
  return StringSwitch<Stub>(Name)
      .Case("calloc", Stub::AllocateZeroed)
      .Case("free", Stub::Free)
      .StartsWith("_ZdlPv", Stub::Free)
      .StartsWith("_ZdaPv", Stub::Free)
      .Default(Stub::Record);
}

namespace {

/// Rewrites the functions of a copy of the module.
class Instrumenter {
public:
  Instrumenter(Program &P, ValueToValueMapTy &Copies)
      : P(P), Copies(Copies), Layout(P.Root.getDataLayout()),
        Builder(P.Root.getContext()), Poison(Builder, P.Rules) {}

  void instrument(Function &Source);
  void addEntry();

private:
  template <typename T> T *copyOf(T *Source) { return cast<T>(Copies[Source]); }
  Value *hostAddress(const void *Pointer) {
    return Builder.CreateIntToPtr(
        Builder.getInt64(reinterpret_cast<uint64_t>(Pointer)),
        Builder.getPtrTy());
  }
  Value *word(Value *V) {
    return V->getType()->isPointerTy()
               ? Builder.CreatePtrToInt(V, Builder.getInt64Ty())
               : Builder.CreateZExtOrTrunc(V, Builder.getInt64Ty());
  }
  Value *word(const Site &At) { return word(reinterpret_cast<uint64_t>(&At)); }
  Value *word(uint64_t Number) { return Builder.getInt64(Number); }
  template <typename Result, typename... Parameters, typename... Arguments>
  Value *hook(Result (*Hook)(Parameters...), Arguments &&...Given) {
    static_assert(sizeof...(Parameters) == sizeof...(Arguments));
    Type *Word = Builder.getInt64Ty();
    SmallVector<Type *> Words(sizeof...(Parameters), Word);
    return Builder.CreateCall(
        FunctionType::get(Word, Words, /*isVarArg=*/false),
        hostAddress(reinterpret_cast<void *>(Hook)),
        SmallVector<Value *>{word(Given)...});
  }
  Value *receive(Type *T) {
    return Builder.CreateAlignedLoad(T, hostAddress(P.Exchange.data()),
                                     Align(1));
  }
  void send(Value *V) {
    Builder.CreateAlignedStore(V, hostAddress(P.Exchange.data()), Align(1));
  }

  Site &newSite(const Value &Source, Type *Passed = nullptr);
  Site &newAccess(const Instruction &Source);
  void require(const Value &Source, Value *Mask, StringRef Trouble,
               bool IsFatal = false);
  void replace(Instruction &I, Value *With, Value *Mask);
  const Condition *takeApart(Value *V, bool Negated, unsigned &Budget);

  void visit(Instruction &Source, Instruction &I);
  void visitArithmetic(Instruction &Source, Instruction &I);
  void visitLoad(LoadInst &Source, LoadInst &Load);
  void visitTerminator(Instruction &Source, Instruction &I);
  void visitIntrinsic(IntrinsicInst &Source, IntrinsicInst &Call);
  void visitAssumption(IntrinsicInst &Source, IntrinsicInst &Call);
  void visitCall(CallInst &Source, CallInst &Call);

  Program &P;
  ValueToValueMapTy &Copies;
  const DataLayout &Layout;
  IRBuilder<> Builder;
  PoisonTracker Poison;
};

} // namespace

Site &Instrumenter::newSite(const Value &Source, Type *Passed) {
  Site &At = P.Sites.emplace_back(Site{&Source, unsigned(P.Sites.size())});
  if (!Passed || Passed->isVoidTy())
    return At;
  At.Size = Layout.getTypeStoreSize(Passed);
  At.LaneSize = std::max(At.Size, 1U);
  if (Passed->isVectorTy() && Passed->getScalarSizeInBits() % 8 == 0)
    At.LaneSize = Layout.getTypeStoreSize(Passed->getScalarType());
  Type *Scalar = Passed->getScalarType();
  if (uint64_t Size = Layout.getTypeStoreSize(Scalar);
      is_contained({2U, 4U, 8U}, Size))
    At.Marks = Log2_64(Size) * SizeBits |
               (Scalar->isFloatTy() || Scalar->isDoubleTy() ? InReal : 0);
  if (Passed == Source.getType())
    At.Scalars = P.Uses.demandsOf(Source);
  bool CanBeNull, CanBeFreed;
  if (Source.getType()->isPointerTy())
    At.Dereferenceable =
        Source.getPointerDereferenceableBytes(Layout, CanBeNull, CanBeFreed);
  return At;
}

Site &Instrumenter::newAccess(const Instruction &Source) {
  Site &At = newSite(Source, getLoadStoreType(&Source));
  At.Alignment = getLoadStoreAlignment(&Source).value();
  At.IsOrdered = (Source.isVolatile() && !Source.hasMetadata(PinnedMetadata)) ||
                 Source.isAtomic();
  return At;
}

void Instrumenter::require(const Value &Source, Value *Mask, StringRef Trouble,
                           bool IsFatal) {
  if (match(Mask, m_Zero()))
    return;
  Site &At = newSite(Source);
  At.Trouble = Trouble;
  At.IsFatal = IsFatal;
  hook(hooks::require, At, Mask);
}

void Instrumenter::replace(Instruction &I, Value *With, Value *Mask) {
  Poison.setMask(With, Mask);
  I.replaceAllUsesWith(With);
}

const Condition *Instrumenter::takeApart(Value *V, bool Negated,
                                         unsigned &Budget) {
  Value *A, *B;
  if (match(V, m_Not(m_Value(A))))
    return takeApart(A, !Negated, Budget);
  if (match(V, m_Freeze(m_Value(A))))
    return takeApart(A, Negated, Budget);
  Condition &Node = P.Conditions.emplace_back();
  bool IsAnd = match(V, m_LogicalAnd(m_Value(A), m_Value(B)));
  if ((IsAnd || match(V, m_LogicalOr(m_Value(A), m_Value(B)))) && Budget) {
    --Budget;
    Node.Kind = IsAnd != Negated ? Condition::All : Condition::Any;
    Node.Parts = {takeApart(A, Negated, Budget), takeApart(B, Negated, Budget)};
    return &Node;
  }
  CmpPredicate Predicate = CmpInst::ICMP_NE;
  if (!match(V, m_ICmp(Predicate, m_Value(A), m_Value(B))))
    std::tie(A, B) = std::pair(V, Builder.getFalse());
  Node.Predicate = Negated ? CmpInst::getInversePredicate(Predicate)
                           : CmpInst::Predicate(Predicate);
  for (auto [Operand, Slot] : {std::pair(A, &Node.Left), {B, &Node.Right}})
    Builder.CreateStore(
        Operand->getType()->isPointerTy()
            ? word(Operand)
            : Builder.CreateSExtOrTrunc(Operand, Builder.getInt64Ty()),
        hostAddress(Slot));
  return &Node;
}

void Instrumenter::visitTerminator(Instruction &Source, Instruction &I) {
  if (isa<UnreachableInst>(I))
    return require(Source, word(1), "reaches code marked unreachable", true);
  if (auto *Return = dyn_cast<ReturnInst>(&I)) {
    if (Return->getReturnValue() &&
        (P.Rules == Reading::Strict || Source.getFunction() == &P.Root))
      require(Source, Poison.maskOf(I.getOperand(0)), "returns poison");
    hook(hooks::leaveFunction);
    return;
  }
  auto *Branch = dyn_cast<BranchInst>(&I);
  if (!Branch)
    return require(Source, Poison.maskOf(I.getOperand(0)),
                   "branches on poison");
  if (Branch->isUnconditional())
    return;
  Site &At = newSite(Source);
  At.Block = P.BlockNumbers.at(Source.getParent());
  for (unsigned Side : {0, 1})
    At.Successors[Side] = P.BlockNumbers.at(Source.getSuccessor(Side));
  Value *Test = Branch->getCondition();
  if (unsigned Budget = ComparisonBudget; P.Rules == Reading::Lenient)
    At.Test = takeApart(Test, /*Negated=*/false, Budget);
  Branch->setCondition(Builder.CreateIsNotNull(
      hook(hooks::branch, At, Test, Poison.maskOf(Test))));
}

void Instrumenter::visitLoad(LoadInst &Source, LoadInst &Load) {
  Value *Address = Load.getPointerOperand();
  Site &At = newAccess(Source);
  Value *Mask = hook(hooks::load, At, Address, Poison.maskOf(Address));
  if (At.LaneSize == At.Size && !Load.getType()->isIntOrPtrTy() &&
      !Load.getType()->isFloatingPointTy())
    Mask = Poison.spread(Mask, Load.getType());
  Load.setOperand(0, hostAddress(P.Exchange.data()));
  Load.setAlignment(Align(1));
  Load.setAtomic(AtomicOrdering::NotAtomic);
  Builder.SetInsertPoint(Load.getNextNode());
  Mask = Poison.either(Mask, Poison.brokenPromises(Load));
  Poison.setMask(&Load, Mask);
  if (Load.hasMetadata(LLVMContext::MD_noundef))
    require(Source, Mask, "loads a value that its metadata rules out");
  if (At.Dereferenceable)
    hook(hooks::promise, At, &Load, At.Dereferenceable);
  Load.dropUnknownNonDebugMetadata();
}

void Instrumenter::visitArithmetic(Instruction &Source, Instruction &I) {
  if (I.isIntDivRem())
    require(Source, Poison.badDivision(I),
            "divides by zero or overflows a division", true);
  SmallVector<Use *> Uses(make_pointer_range(I.uses()));
  Builder.SetInsertPoint(I.getNextNode());
  Poison.follow(I);
  I.dropPoisonGeneratingAnnotations();
  if (!isa<FPMathOperator>(I))
    return;
  I.copyFastMathFlags(FastMathFlags());
  if (isa<FCmpInst, SelectInst>(I) || !I.getType()->isFPOrFPVectorTy())
    return;
  // Which NaN an operation gives is not specified, so make it always the same.
  Value *Settled = Builder.CreateSelect(Builder.CreateFCmpUNO(&I, &I),
                                        ConstantFP::getNaN(I.getType()), &I);
  Poison.setMask(Settled, Poison.maskOf(&I));
  for (Use *U : Uses)
    U->set(Settled);
}

void Instrumenter::visitAssumption(IntrinsicInst &Source, IntrinsicInst &Call) {
  Value *Holds = Call.getArgOperand(0);
  Value *Mask = Poison.either(Poison.maskOf(Holds),
                              Poison.where(Builder.CreateNot(Holds)));
  for (unsigned Index = 0; Index < Call.getNumOperandBundles(); ++Index) {
    OperandBundleUse Fact = Call.getOperandBundleAt(Index);
    if (Fact.getTagName() == "dereferenceable") {
      hook(hooks::promise, newSite(Source), Fact.Inputs[0].get(),
           Fact.Inputs[1].get());
    } else if (Fact.getTagName() == "align") {
      Value *Address = word(Fact.Inputs[0]);
      if (Fact.Inputs.size() > 2)
        Address = Builder.CreateSub(Address, word(Fact.Inputs[2]));
      Mask = Poison.either(
          Mask, Builder.CreateAnd(
                    Address, Builder.CreateSub(word(Fact.Inputs[1]), word(1))));
    }
  }
  require(Source, Mask, "assumes something false");
}

void Instrumenter::visitIntrinsic(IntrinsicInst &Source, IntrinsicInst &Call) {
  if (Call.doesNotReturn())
    return visitCall(Source, Call);
  if (isa<MemIntrinsic>(Call)) {
    require(Source,
            Poison.either(Poison.maskOf(Call.getOperand(0)),
                          Poison.maskOf(Call.getOperand(2))),
            "uses poison as an address or a length");
    hook(isa<MemSetInst>(Call) ? hooks::fill : hooks::copy, newSite(Source),
         Call.getOperand(0), Call.getOperand(1), Call.getOperand(2));
  } else if (isa<AssumeInst>(Call)) {
    visitAssumption(Source, Call);
  } else if (isa<NoAliasScopeDeclInst>(Call)) {
    hook(hooks::declareScope, newSite(Source));
  } else if (Call.doesNotAccessMemory() || isa<ConstrainedFPIntrinsic>(Call)) {
    return visitArithmetic(Source, Call);
  } else {
    hook(hooks::refuse, newSite(Source));
    if (!Call.getType()->isVoidTy())
      Call.replaceAllUsesWith(Constant::getNullValue(Call.getType()));
  }
  Call.eraseFromParent();
}

void Instrumenter::visitCall(CallInst &Source, CallInst &Call) {
  Function *Callee = Source.getCalledFunction();
  if (Callee && isMathematical(*Callee)) {
    Call.setTailCallKind(CallInst::TCK_None);
    return visitArithmetic(Source, Call);
  }
  bool Runs = Callee && !Callee->isDeclaration();
  for (auto [Index, Argument] : enumerate(Call.args()))
    if (P.Rules == Reading::Strict
            ? !Runs || !Callee->getArg(Index)->use_empty()
            : Call.isPassingUndefUB(Index))
      require(Source, Poison.maskOf(Argument), "passes poison to a function");
  if (Runs) {
    Call.setAttributes({});
    Call.setCallingConv(CallingConv::C);
    Call.setTailCallKind(CallInst::TCK_None);
    return;
  }

  for (Value *Argument : Call.args()) {
    send(Argument);
    hook(hooks::argument, newSite(Source, Argument->getType()));
  }
  Site &At = newSite(Source, Source.getType());
  At.Action = stubFor(Source);
  At.Effects = Source.getMemoryEffects();
  auto *Assembly = dyn_cast<InlineAsm>(Source.getCalledOperand());
  At.Callee = xxh3_64bits(Assembly ? StringRef(Assembly->getAsmString())
                          : Callee ? Callee->getName()
                                   : "");
  hook(hooks::call, At,
       Callee || Assembly ? word(uint64_t(0)) : Call.getCalledOperand());
  if (!Call.getType()->isVoidTy())
    replace(Call, receive(Call.getType()), word(uint64_t(0)));
  Call.eraseFromParent();
}

void Instrumenter::visit(Instruction &Source, Instruction &I) {
  Builder.SetInsertPoint(&I);
  if (I.isTerminator())
    return visitTerminator(Source, I);
  if (auto *Load = dyn_cast<LoadInst>(&I))
    return visitLoad(cast<LoadInst>(Source), *Load);
  if (auto *Call = dyn_cast<IntrinsicInst>(&I))
    return visitIntrinsic(cast<IntrinsicInst>(Source), *Call);
  if (auto *Call = dyn_cast<CallInst>(&I))
    return visitCall(cast<CallInst>(Source), *Call);

  if (auto *Store = dyn_cast<StoreInst>(&I)) {
    Site &At = newAccess(Source);
    Value *Address = Store->getPointerOperand();
    Value *Mask = Poison.maskOf(Store->getValueOperand());
    if (At.LaneSize == At.Size)
      Mask = Poison.spread(Mask, Builder.getInt8Ty());
    send(Store->getValueOperand());
    hook(hooks::store, At, Address, Poison.maskOf(Address), Mask);
  } else if (auto *Slot = dyn_cast<AllocaInst>(&I)) {
    Value *Size = Builder.CreateMul(
        word(Slot->getArraySize()),
        word(Layout.getTypeAllocSize(Slot->getAllocatedType())));
    Value *Address = hook(hooks::allocateOnStack, newSite(Source), Size);
    replace(I, Builder.CreateIntToPtr(Address, I.getType()),
            Poison.maskOf(Slot->getArraySize()));
  } else if (isa<FenceInst>(I)) {
    hook(hooks::call, newSite(Source), uint64_t(0));
  } else {
    return visitArithmetic(Source, I);
  }
  I.eraseFromParent();
}

void Instrumenter::instrument(Function &Source) {
  Function &F = *copyOf(&Source);
  Builder.SetInsertPoint(&F.getEntryBlock().front());
  hook(hooks::enterFunction);
  for (auto [Declared, Parameter] : zip(Source.args(), F.args())) {
    Value *Mask = Poison.brokenPromises(Parameter);
    Poison.setMask(&Parameter, Mask);
    if (P.Rules == Reading::Strict)
      require(Declared, Mask, "is given a value that its attributes rule out");
    if (uint64_t Size = Declared.getDereferenceableBytes())
      hook(hooks::promise, newSite(Declared), &Parameter, Size);
  }

  std::vector<std::pair<PHINode *, PHINode *>> Phis;
  for (BasicBlock *Block : ReversePostOrderTraversal<Function *>(&Source)) {
    for (PHINode &Phi : Block->phis()) {
      Builder.SetInsertPoint(copyOf(&Phi));
      Phis.push_back(
          {copyOf(&Phi), Builder.CreatePHI(Builder.getInt64Ty(), 2)});
      Poison.setMask(Phis.back().first, Phis.back().second);
    }
    Builder.SetInsertPoint(copyOf(Block)->getFirstNonPHIIt());
    hook(hooks::enterBlock, P.BlockNumbers.at(Block), Block->size());
    for (Instruction &I : make_range(Block->getFirstNonPHIIt(), Block->end()))
      visit(I, *copyOf(&I));
  }
  for (auto [Phi, Mask] : Phis) {
    for (auto [Incoming, From] : zip(Phi->incoming_values(), Phi->blocks()))
      Mask->addIncoming(Poison.maskOf(Incoming), From);
    Phi->dropPoisonGeneratingFlags();
  }

  // The masks now know what is poison, and the back end must not.
  for (BasicBlock &Block : F)
    for (Instruction &I : Block)
      for (Use &Operand : I.operands())
        if (isa<UndefValue>(Operand))
          Operand = Constant::getNullValue(Operand->getType());
  F.setAttributes({});
  F.setCallingConv(CallingConv::C);
  F.setLinkage(GlobalValue::InternalLinkage);
  F.setSection("");
}

void Instrumenter::addEntry() {
  Function *Root = copyOf(&P.Root);
  Function *Entry = Function::Create(
      FunctionType::get(Builder.getVoidTy(), /*isVarArg=*/false),
      GlobalValue::ExternalLinkage, EntryName, Root->getParent());
  Builder.SetInsertPoint(BasicBlock::Create(Root->getContext(), "", Entry));
  SmallVector<Value *> Arguments;
  for (Argument &Parameter : P.Root.args()) {
    hook(hooks::parameter, newSite(Parameter, Parameter.getType()));
    Arguments.push_back(receive(Parameter.getType()));
  }
  Value *Result = Builder.CreateCall(Root, Arguments);
  if (!Result->getType()->isVoidTy()) {
    send(Result);
    hook(hooks::result, newSite(P.Root.back().back(), Result->getType()));
  }
  Builder.CreateRetVoid();
}

std::vector<Global> globalsOf(const Module &Before, const Module &After) {
  std::vector<Global> Globals;
  for (const Module *M : {&Before, &After})
    for (const GlobalValue &Declared : M->global_values()) {
      bool IsNew = M == &After;
      if ((IsNew && Before.getNamedValue(Declared.getName())) ||
          (isa<Function>(Declared) &&
           !cast<Function>(Declared).hasAddressTaken()))
        continue;
      Object Initial;
      Initial.Key = mix(xxh3_64bits(Declared.getName()), 0);
      Initial.From = {Origin::Global, 0, int64_t(Globals.size())};
      Initial.IsShared = !Declared.hasLocalLinkage();
      Initial.IsResult = !IsNew || Initial.IsShared;
      Initial.IsCode = isa<Function>(Declared) &&
                       cast<Function>(Declared).hasFnAttribute(HadBody);
      Type *Contents = Declared.getValueType();
      int64_t Size = Contents->isSized()
                         ? M->getDataLayout().getTypeAllocSize(Contents)
                         : 0;
      // `extern int a[]` has no size to go by.
      Initial.HasFixedSize = Size || !Declared.isDeclaration();
      Initial.Allowed = {0, Initial.HasFixedSize ? Size : Object::Reach};
      Globals.push_back({Declared.getName().str(), Initial});
    }
  return Globals;
}

static std::string contentsName(size_t Number) {
  return "nestfold.constant." + std::to_string(Number);
}

/// Gives each global its made-up address. The contents of the constants stay in
/// the module, for the JIT to lay out.
static std::vector<size_t> relocate(Module &M, ArrayRef<Global> Globals) {
  std::vector<size_t> Constants;
  for (auto [Number, Entry] : enumerate(Globals)) {
    GlobalValue *Declared = M.getNamedValue(Entry.Name);
    if (!Declared)
      continue;
    Constant *Address = ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(M.getContext()),
                         Location{Inputs, unsigned(Number)}.address()),
        Declared->getType());
    Declared->replaceUsesWithIf(Address, [&](Use &U) {
      auto *Call = dyn_cast<CallBase>(U.getUser());
      return !Call || !Call->isCallee(&U) || !Call->getCalledFunction();
    });
    auto *Variable = dyn_cast<GlobalVariable>(Declared);
    if (Variable && Variable->isConstant() && Variable->hasInitializer()) {
      new GlobalVariable(M, Variable->getValueType(), /*isConstant=*/true,
                         GlobalValue::ExternalLinkage,
                         Variable->getInitializer(), contentsName(Number));
      Constants.push_back(Number);
    }
    if (!isa<Function>(Declared))
      Declared->eraseFromParent();
  }
  return Constants;
}

static Error load(Program &P, Module &M, ArrayRef<size_t> Constants) {
  auto Host = orc::JITTargetMachineBuilder::detectHost();
  if (!Host)
    return Host.takeError();
  // The code generator is not what is being checked, and its time counts.
  Host->setCodeGenOptLevel(CodeGenOptLevel::None);
  Host->setRelocationModel(Reloc::PIC_);
  auto Target = Host->createTargetMachine();
  if (!Target)
    return Target.takeError();
  M.setDataLayout((*Target)->createDataLayout());
  auto Code = orc::SimpleCompiler(**Target)(M);
  if (!Code)
    return Code.takeError();
  if (Error Failed = orc::LLJITBuilder()
                         .setPlatformSetUp(orc::setUpInactivePlatform)
                         .create()
                         .moveInto(P.Jit))
    return Failed;
  P.Jit->getExecutionSession().setErrorReporter(
      [](Error Cause) { reportFatalUsageError(std::move(Cause)); });
  if (Error Failed = P.Jit->addObjectFile(std::move(*Code)))
    return Failed;

  auto Entry = P.Jit->lookup(EntryName);
  if (!Entry)
    return Entry.takeError();
  P.Entry = Entry->toPtr<void()>();
  for (size_t Number : Constants)
    P.Constants[Number] =
        cantFail(P.Jit->lookup(contentsName(Number))).toPtr<const uint8_t *>();
  return Error::success();
}

Program::Program(Function &Root, Reading Rules)
    : Root(Root), Rules(Rules), Uses(*Root.getParent()) {
  uint64_t Largest = 8;
  auto Fit = [&](const Value *V) {
    if (V->getType()->isSized())
      Largest = std::max<uint64_t>(
          Largest, Root.getDataLayout().getTypeAllocSize(V->getType()));
  };
  for_each(make_pointer_range(Root.args()), Fit);
  for (Function &F : *Root.getParent())
    for (BasicBlock &Block : F) {
      BlockNumbers.insert({&Block, BlockNumbers.size()});
      for (Instruction &I : Block) {
        Fit(&I);
        for_each(I.operand_values(), Fit);
      }
    }
  Exchange.resize(alignTo(Largest, 8));
}

Program::~Program() = default;

Expected<std::unique_ptr<Program>>
Program::compile(Function &Root, ArrayRef<Global> Globals, Reading Rules) {
  auto P = std::make_unique<Program>(Root, Rules);
  ValueToValueMapTy Copies;
  std::unique_ptr<Module> M = CloneModule(*Root.getParent(), Copies);
  StripDebugInfo(*M);
  Instrumenter Rewriter(*P, Copies);
  for (Function &F : *Root.getParent())
    if (!F.isDeclaration())
      Rewriter.instrument(F);
  Rewriter.addEntry();
  std::vector<size_t> Constants = relocate(*M, Globals);

  std::string Complaint;
  if (raw_string_ostream OS(Complaint); verifyModule(*M, &OS))
    return createStringError("it cannot be instrumented: " +
                             StringRef(Complaint).split('\n').first);
  P->Constants.resize(Globals.size());
  if (Error Failed = load(*P, *M, Constants))
    return Failed;
  return P;
}

} // namespace nestfold::check
