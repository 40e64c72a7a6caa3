// One loop on threads is four functions, of which the middle two serve a whole
// module:
//
//   version -> fork -> (the runtime) -> member -> unpack -> part

#include "schedule/emit/Fork.h"

#include "compat/IR.h"
#include "form/SharedState.h"
#include "target/Platform.h"

#include "llvm/Frontend/OpenMP/OMPIRBuilder.h"
#include "llvm/IR/IntrinsicsAArch64.h"
#include "llvm/IR/IntrinsicsX86.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace nestfold::schedule {

bool canFork(const Function &F) {
  Triple Target = tripleOf(*F.getParent());
  return (Target.getArch() == Triple::x86_64 || Target.isAArch64()) &&
         Target.isOSLinux() && !Target.isAndroid() && isHosted(F) &&
         !F.hasFnAttribute(Attribute::NoImplicitFloat);
}

static Value *callLibrary(CodeBuilder &B, StringRef Name, Type *Result) {
  return B.CreateCall(
      B.function().getParent()->getOrInsertFunction(Name, Result));
}

static Value *askRuntime(CodeBuilder &B, StringRef Name) {
  return B.CreateSExt(callLibrary(B, Name, B.getInt32Ty()), B.getInt64Ty());
}

namespace {

/// What a team shares. Its members merge their flags and their errors into it
/// by `or`, which is right since all the calls of a nest report the same error.
enum TeamField : unsigned { Unpack, Packed, Limit, Environment, Errno };

} // namespace

static StructType *teamType(CodeBuilder &B) {
  return StructType::get(B.getPtrTy(), B.getPtrTy(), B.getInt64Ty(),
                         B.getInt64Ty(), B.getInt32Ty());
}

static bool isX86(const CodeBuilder &B) {
  return tripleOf(*B.function().getParent()).isX86();
}

/// The rounding mode, the traps and the flags, as an i64.
static Value *getEnvironment(CodeBuilder &B) {
  if (isX86(B)) {
    AllocaInst *Word = B.declare(B.getInt32Ty());
    B.CreateIntrinsic(B.getVoidTy(), Intrinsic::x86_sse_stmxcsr, {Word});
    return B.CreateZExt(B.get(Word), B.getInt64Ty());
  }
  Value *Control = B.CreateShl(
      B.CreateIntrinsic(B.getInt64Ty(), Intrinsic::aarch64_get_fpcr, {}), 32);
  return B.CreateOr(
      Control,
      B.CreateIntrinsic(B.getInt64Ty(), Intrinsic::aarch64_get_fpsr, {}));
}

static void setEnvironment(CodeBuilder &B, Value *To) {
  if (isX86(B)) {
    B.CreateIntrinsic(B.getVoidTy(), Intrinsic::x86_sse_ldmxcsr,
                      {B.variable(B.CreateTrunc(To, B.getInt32Ty()))});
    return;
  }
  B.CreateIntrinsic(B.getVoidTy(), Intrinsic::aarch64_set_fpcr,
                    {B.CreateLShr(To, 32)});
  B.CreateIntrinsic(B.getVoidTy(), Intrinsic::aarch64_set_fpsr,
                    {B.CreateAnd(To, UINT32_MAX)});
}

static Value *errnoAddress(CodeBuilder &B) {
  return callLibrary(B, "__errno_location", B.getPtrTy());
}

Function &emitThreadsQuery(const Outliner &Out) {
  // The runtime takes milliseconds to start, and a new thread often many more
  // to get a core of its own.
  constexpr int64_t CyclesToStart = 100'000'000;
  constexpr StringLiteral SpentName = "__nestfold_cycles_v1";
  Module &Unit = *Out.caller().getParent();
  Type *Count = Type::getInt64Ty(Unit.getContext());
  GlobalVariable *Spent = Unit.getNamedGlobal(SpentName);
  if (!Spent)
    Spent = &defineMerged(Unit, SpentName, Constant::getNullValue(Count));

  Function &F =
      Out.create(FunctionType::get(Count, Count, false), ".nestfold.threads");
  F.addFnAttr(RoleAttribute, "threads");
  CodeBuilder B(F);
  Value *Enough = B.getInt64(CyclesToStart);
  LoadInst *Before = B.CreateAlignedLoad(Count, Spent, Align(8));
  Before->setAtomic(AtomicOrdering::Monotonic);
  Value *After =
      B.CreateBinaryIntrinsic(Intrinsic::uadd_sat, Before, F.getArg(0));
  B.when(B.CreateICmpULT(Before, Enough), [&] {
    B.CreateAtomicRMW(AtomicRMWInst::UMax, Spent, After, Align(8),
                      AtomicOrdering::Monotonic);
  });
  AllocaInst *Threads = B.variable(B.getInt64(1));
  B.when(B.CreateICmpUGE(After, Enough), [&] {
    // While it starts, the runtime sets errno and raises flags.
    Value *Error = errnoAddress(B), *Environment = getEnvironment(B);
    Value *OldError = B.CreateLoad(B.getInt32Ty(), Error);
    B.when(B.CreateIsNull(askRuntime(B, "omp_get_level")),
           [&] { B.set(Threads, askRuntime(B, "omp_get_max_threads")); });
    B.CreateStore(OldError, Error);
    setEnvironment(B, Environment);
  });
  B.CreateRet(B.get(Threads));
  return Out.finish(F, {});
}

/// The runtime orders the threads already. This shows that to a race detector.
static Value *acquire(CodeBuilder &B, Value *Address) {
  LoadInst *Read = B.CreateAlignedLoad(B.getInt64Ty(), Address, Align(8));
  Read->setAtomic(AtomicOrdering::Acquire);
  return Read;
}

static FunctionType *unpackType(LLVMContext &Context) {
  Type *Count = Type::getInt64Ty(Context);
  return FunctionType::get(Type::getVoidTy(Context),
                           {PointerType::getUnqual(Context), Count, Count},
                           false);
}

/// What the runtime calls on each thread.
static Function &emitMember(const Outliner &Out) {
  LLVMContext &Context = Out.caller().getContext();
  Type *Pointer = PointerType::getUnqual(Context);
  Function &F =
      Out.create(FunctionType::get(Type::getVoidTy(Context),
                                   {Pointer, Pointer, Pointer}, false),
                 ".nestfold.member");
  CodeBuilder B(F);
  auto At = [&](TeamField Field) {
    return B.CreateStructGEP(teamType(B), F.getArg(2), Field);
  };
  Value *Shared = acquire(B, At(Environment));
  Value *Number = askRuntime(B, "omp_get_thread_num");
  Value *Most = B.CreateLoad(B.getInt64Ty(), At(Limit));
  Value *Count = B.CreateBinaryIntrinsic(
      Intrinsic::smin, askRuntime(B, "omp_get_num_threads"), Most);

  Value *Error = errnoAddress(B), *OwnEnvironment = getEnvironment(B);
  Value *OwnError = B.CreateLoad(B.getInt32Ty(), Error);
  B.CreateStore(B.getInt32(0), Error);
  setEnvironment(B, Shared);
  B.when(B.CreateICmpSLT(Number, Count), [&] {
    Value *Callee = B.CreateLoad(Pointer, At(Unpack));
    B.CreateCall(unpackType(Context), Callee,
                 {B.CreateLoad(Pointer, At(Packed)), Number, Count});
  });
  for (TeamField Field : {Errno, Environment}) {
    Value *Own = Field == Errno ? B.CreateLoad(B.getInt32Ty(), Error)
                                : getEnvironment(B);
    B.CreateAtomicRMW(AtomicRMWInst::Or, At(Field), Own, {},
                      AtomicOrdering::Release);
  }
  setEnvironment(B, OwnEnvironment);
  B.CreateStore(OwnError, Error);
  B.CreateRetVoid();
  return Out.finish(F, {});
}

/// It takes the first three fields of the team.
static Function &emitForkFunction(const Outliner &Out) {
  Module &Unit = *Out.caller().getParent();
  Type *Pointer = PointerType::getUnqual(Unit.getContext());
  Function &Member = emitMember(Out);
  Function &F = Out.create(
      FunctionType::get(Type::getVoidTy(Unit.getContext()),
                        {Pointer, Pointer, Type::getInt64Ty(Unit.getContext())},
                        false),
      ".nestfold.fork");
  F.addFnAttr(RoleAttribute, "fork");
  CodeBuilder B(F);
  B.when(B.CreateICmpSLE(F.getArg(Limit), B.getInt64(1)), [&] {
    B.CreateCall(unpackType(Unit.getContext()), F.getArg(Unpack),
                 {F.getArg(Packed), B.getInt64(0), B.getInt64(1)});
    B.CreateRetVoid();
    B.SetInsertPoint(&B.label("never"));
  });

  AllocaInst *Team = B.declare(teamType(B));
  auto At = [&](unsigned Field) {
    return B.CreateStructGEP(teamType(B), Team, Field);
  };
  for (Argument &Given : F.args())
    B.CreateStore(&Given, At(Given.getArgNo()));
  B.CreateStore(B.getInt32(0), At(Errno));
  Value *Error = errnoAddress(B), *Before = getEnvironment(B);
  Value *OldError = B.CreateLoad(B.getInt32Ty(), Error);
  B.CreateAlignedStore(Before, At(Environment), Align(8))
      ->setAtomic(AtomicOrdering::Release);

  OpenMPIRBuilder OpenMP(Unit);
  OpenMP.initialize();
  uint32_t Length = 0;
  Constant *Place = OpenMP.getOrCreateDefaultSrcLocStr(Length);
  B.CreateCall(
      OpenMP.getOrCreateRuntimeFunction(Unit, omp::OMPRTL___kmpc_fork_call),
      {OpenMP.getOrCreateIdent(Place, Length), B.getInt32(1), &Member, Team});

  setEnvironment(B, acquire(B, At(Environment)));
  Value *NewError = B.CreateLoad(B.getInt32Ty(), At(Errno));
  B.CreateStore(B.CreateSelect(B.CreateIsNull(NewError), OldError, NewError),
                Error);
  B.CreateRetVoid();
  return Out.finish(F, {});
}

static Function &emitUnpack(const Outliner &Out, Function &Part,
                            StructType *Fields) {
  Function &F = Out.create(unpackType(Part.getContext()), ".nestfold.unpack");
  CodeBuilder B(F);
  SmallVector<Value *> Arguments = {F.getArg(1), F.getArg(2)};
  for (auto [Number, Ty] : enumerate(Fields->elements()))
    Arguments.push_back(
        B.CreateLoad(Ty, B.CreateStructGEP(Fields, F.getArg(0), Number)));
  B.CreateCall(&Part, Arguments);
  B.CreateRetVoid();
  return Out.finish(F, {});
}

void emitFork(CodeBuilder &B, const Outliner &Out, Function &Part,
              ArrayRef<Value *> Arguments, Value &Limit) {
  StructType *Fields = StructType::get(
      B.getContext(), Part.getFunctionType()->params().drop_front(2));
  AllocaInst *Packed = B.declare(Fields);
  for (auto [Number, Argument] : enumerate(Arguments.drop_front(2)))
    B.CreateStore(Argument, B.CreateStructGEP(Fields, Packed, Number));
  Function &Fork = emitForkFunction(Out.forMachine(nullptr));
  B.CreateCall(&Fork, {&emitUnpack(Out, Part, Fields), Packed, &Limit});
}

} // namespace nestfold::schedule
