#include "report/Remarks.h"

#include "report/Describe.h"
#include "report/Record.h"
#include "report/Source.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Analysis/BranchProbabilityInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/IR/DebugInfoMetadata.h"

using namespace llvm;

namespace nestfold {

bool Remarks::areWanted() const {
  if (!PassName)
    return false;
  const LLVMContext &Context = F.getContext();
  return !RecordFile.empty() || Context.getLLVMRemarkStreamer() ||
         Context.getDiagHandlerPtr()->isAnyRemarkEnabled() ||
         Context.getDiagHandlerPtr()->isAnyRemarkEnabled(PassName);
}

void Remarks::measureHotness(const LoopInfo &Loops) {
  if (!F.getContext().getDiagnosticsHotnessRequested() || !F.hasProfileData() ||
      !areWanted())
    return;
  BranchProbabilityInfo Odds(F, Loops);
  BlockFrequencyInfo Frequencies(F, Odds, Loops);
  for (const BasicBlock &Block : F) {
    uint64_t Count = Frequencies.getBlockProfileCount(&Block).value_or(0);
    for (const Loop *L = Loops.getLoopFor(&Block); L; L = L->getParentLoop())
      Hotness[L->getHeader()] = std::max(Hotness.lookup(L->getHeader()), Count);
  }
}

/// LLVM's emitter would replace the hotness by one that it cannot compute.
void Remarks::emit(DiagnosticInfoOptimizationBase &Remark, const Loop *L) {
  // A loop that the pass has made counts as the loop around it.
  for (const Loop *Around = L; Around && !Remark.getHotness();
       Around = Around->getParentLoop())
    if (auto Found = Hotness.find(Around->getHeader()); Found != Hotness.end())
      Remark.setHotness(Found->second);
  LLVMContext &Context = F.getContext();
  if (Remark.getHotness().value_or(0) >=
      Context.getDiagnosticsHotnessThreshold())
    Context.diagnose(Remark);
}

void Remarks::applied(const Loop &L, StringRef Name, const Twine &Message,
                      StringRef Guard, std::optional<Payoff> Expected) {
  LastApplied = Name;
  if (!areWanted())
    return;
  std::string Done = seenFrom(L, Message.str());
  std::string Checked = seenFrom(L, Guard);
  OptimizationRemark Remark(PassName, Name, DebugLoc(startOf(L)),
                            L.getHeader());
  Remark << ore::NV("Message", Done);
  if (!Guard.empty())
    Remark << "; guarded on " << ore::NV("Guard", Checked);
  json::Object Fields{{"pass", PassName},
                      {"applied", true},
                      {"name", Name},
                      {"message", encodeBytes(Done)},
                      {"guard", encodeBytes(Checked)}};
  if (Expected && std::isfinite(Expected->Gain)) {
    auto Bytes = uint64_t(Expected->CodeBytes);
    Remark << ore::setExtraArgs() << ore::NV("Gain", float(Expected->Gain))
           << ore::NV("CodeBytes", Bytes);
    Fields["gain"] = Expected->Gain;
    Fields["code_bytes"] = Bytes;
  }
  emit(Remark, &L);
  if (!RecordFile.empty())
    record(RecordFile, L, std::move(Fields));
}

void Remarks::refused(const Loop &L, const Refusal &Why) {
  if (!areWanted())
    return;
  const ReasonEntry &Entry = Why.entry();
  std::string Cause = seenFrom(L, Why.message());
  StringRef Advice = adviceFor(Why, L);
  OptimizationRemarkMissed Remark(PassName, Entry.Name, DebugLoc(startOf(L)),
                                  L.getHeader());
  Remark << RefusalPrefix << ": " << ore::NV("Message", Cause);
  if (!Advice.empty())
    Remark << "; " << ore::NV("Remedy", Advice);
  emit(Remark, &L);
  if (!RecordFile.empty())
    record(RecordFile, L,
           json::Object{
               {"pass", PassName},
               {"name", Entry.Name},
               {"message", encodeBytes((RefusalPrefix + ": " + Cause).str())},
               {"remedy", Advice}});
}

void Remarks::applied(const DILocation *At, StringRef Name, StringRef Message,
                      StringRef Guard) {
  LastApplied = Name;
  if (!areWanted())
    return;
  At = userLocation(At);
  OptimizationRemark Remark(PassName, Name, DebugLoc(At), &F.getEntryBlock());
  Remark << ore::NV("Message", Message);
  if (!Guard.empty())
    Remark << "; guarded on " << ore::NV("Guard", Guard);
  emit(Remark, nullptr);
  if (!RecordFile.empty())
    record(RecordFile, F, At,
           json::Object{{"pass", PassName},
                        {"applied", true},
                        {"name", Name},
                        {"message", encodeBytes(Message)},
                        {"guard", encodeBytes(Guard)}});
}

void Remarks::refused(const DILocation *At, const Refusal &Why) {
  if (!areWanted())
    return;
  At = userLocation(At);
  StringRef Name = Why.entry().Name;
  std::string Cause = Why.message();
  OptimizationRemarkMissed Remark(PassName, Name, DebugLoc(At),
                                  &F.getEntryBlock());
  Remark << RefusalPrefix << ": " << ore::NV("Message", Cause);
  emit(Remark, nullptr);
  if (!RecordFile.empty())
    record(RecordFile, F, At,
           json::Object{
               {"pass", PassName},
               {"name", Name},
               {"message", encodeBytes((RefusalPrefix + ": " + Cause).str())}});
}

} // namespace nestfold
