#include "report/Remarks.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"

using namespace llvm;

namespace nestfold {

void Remarks::applied(const Loop &L, StringRef Name, const Twine &Message,
                      StringRef Guard) {
  AnyApplied = true;
  Emitter.emit([&] {
    OptimizationRemark Remark(PassName, Name, L.getStartLoc(), L.getHeader());
    Remark << ore::NV("Message", Message.str());
    if (!Guard.empty())
      Remark << "; guarded on " << ore::NV("Guard", Guard);
    return Remark;
  });
}

bool Remarks::areWanted() const { return Emitter.enabled(); }

void Remarks::refused(const Loop &L, const Refusal &Why) {
  Emitter.emit([&] {
    const ReasonEntry &Entry = Why.entry();
    OptimizationRemarkMissed Remark(PassName, Entry.Name, L.getStartLoc(),
                                    L.getHeader());
    Remark << RefusalPrefix << ": " << ore::NV("Message", Why.message());
    if (Entry.Fix != Remedy::None)
      Remark << "; " << ore::NV("Remedy", adviceOf(Entry.Fix));
    return Remark;
  });
}

} // namespace nestfold
