#include "plugin/PassTable.h"

#include "flatten/Flatten.h"
#include "form/Canonicalize.h"
#include "form/LoopMarks.h"
#include "fortran/ArraySyntax.h"
#include "loadpre/LoadPre.h"
#include "plugin/Options.h"
#include "reroll/Reroll.h"
#include "reroll/RollForScheduler.h"
#include "reroll/RollForVectorizer.h"
#include "schedule/Schedule.h"
#include "schedule/delay/Delay.h"
#include "unroll/Unroll.h"
#include "unswitch/Unswitch.h"

using namespace llvm;

namespace nestfold {

static Error badParameter(StringRef Given, StringRef Expected) {
  return createStringError("invalid parameter '" + Given + "': expected " +
                           Expected);
}

template <void (*Run)(Workspace &)>
static Expected<Configured> withoutParameters(StringRef Parameters) {
  if (!Parameters.empty())
    return badParameter(Parameters, "none");
  return Configured{Run};
}

static Expected<Configured> configureUnroll(StringRef Parameters) {
  UnrollRequest Request{0};
  if (StringRef Count = Parameters; Count.consume_front("count=")) {
    if (Count.getAsInteger(10, Request.Count) || Request.Count == 0)
      return badParameter(Parameters, "a count from 1 to 4294967295");
  } else if (Parameters != "full") {
    return badParameter(Parameters, "'full' or 'count=N'");
  }
  return Configured{[=](Workspace &W) { unrollLoops(W, Request); },
                    Parameters.str()};
}

static Expected<Configured> configureLoadPre(StringRef Parameters) {
  LoadPreOptions Options{options::SplitBackedge, /*BeforeVectorizer=*/false};
  SmallVector<StringRef, 2> Words;
  Parameters.split(Words, ';', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  for (StringRef Word : Words) {
    if (Word == "before-vectorizer")
      Options.BeforeVectorizer = true;
    else if (Word == "split-backedge-load-pre")
      Options.MaySplitBackedge = true;
    else if (Word == "no-split-backedge-load-pre")
      Options.MaySplitBackedge = false;
    else
      return badParameter(
          Word, "'[no-]split-backedge-load-pre' or 'before-vectorizer'");
  }
  return Configured{[=](Workspace &W) { runLoadPre(W, Options); },
                    Parameters.str(),
                    /*KeepsBackedges=*/!Options.MaySplitBackedge};
}

static Expected<Configured> configureUnswitch(StringRef Parameters) {
  if (!Parameters.empty() && Parameters != "nests")
    return badParameter(Parameters, "none or 'nests'");
  return Configured{Parameters.empty() ? unswitchLoops : unswitchNests,
                    Parameters.str()};
}

template <auto Make, bool OnlyFlatLoops = false>
static Expected<Configured> configureSchedule(StringRef Parameters) {
  if (!Parameters.empty())
    return badParameter(Parameters, "none");
  ScheduleOptions Options{.Dispatch = options::Dispatch,
                          .Threads = options::Threads,
                          .OnlyFlatLoops = OnlyFlatLoops,
                          .PrintSteps = options::PrintSteps,
                          .PrintSearch = options::PrintSearch,
                          .PrintEstimates = options::PrintEstimates,
                          .Verify = options::Verify};
  if (options::Growth.getNumOccurrences())
    Options.Growth = options::Growth;
  return Configured{Make(Options)};
}

static constexpr PassEntry Table[] = {
    // Every pass establishes the form first, so this one has only to report.
    {"nestfold-canon", "not simplified", Stage::OnRequest, nullptr,
     withoutParameters<reportLoopsWithoutForm>},
    {"nestfold-fortran", "array statement not simplified", Stage::AfterFrontEnd,
     &options::EnableFortran, withoutParameters<simplifyArraySyntax>,
     hasArraySyntax},
    {"nestfold-reroll", "not rerolled", Stage::BeforeVectorizer,
     &options::EnableReroll, withoutParameters<rerollLoops>},
    {"nestfold-unswitch", "not unswitched", Stage::BeforeVectorizer,
     &options::EnableUnswitch,
     [](StringRef) { return configureUnswitch("nests"); }},
    {"nestfold-delay", "updates not delayed", Stage::BeforeVectorizer,
     &options::EnableSchedule, configureSchedule<makeDelayer>},
    {"nestfold-roll-for-scheduler", "not rolled", Stage::BeforeVectorizer,
     &options::EnableReroll, withoutParameters<rollForScheduler>,
     mayRollForScheduler},
    {"nestfold-schedule", "not reordered", Stage::BeforeVectorizer,
     &options::EnableSchedule, configureSchedule<makeScheduler>},
    {"nestfold-unroll-provisional", "not unrolled", Stage::BeforeVectorizer,
     &options::EnableReroll, withoutParameters<unrollProvisional>,
     hasProvisionalLoop},
    {"nestfold-unswitch", "not unswitched", Stage::BeforeVectorizer,
     &options::EnableUnswitch, configureUnswitch},
    {"nestfold-flatten", "not flattened", Stage::BeforeVectorizer,
     &options::EnableFlatten, withoutParameters<flattenNests>},
    {"nestfold-widen", "not widened", Stage::BeforeVectorizer,
     &options::Dispatch, configureSchedule<makeScheduler, true>},
    {"nestfold-roll-for-vectorizer", "not rolled", Stage::BeforeVectorizer,
     &options::EnableReroll, withoutParameters<rollForVectorizer>,
     mayRollForVectorizer, /*NeedsVectorizer=*/true},
    // A loop that cannot be vectorised is best met before it is unrolled.
    {"nestfold-load-pre", "loads not reused", Stage::BeforeVectorizer,
     &options::EnableLoadPre,
     [](StringRef) { return configureLoadPre("before-vectorizer"); }},
    {"nestfold-load-pre", "loads not reused", Stage::AfterVectorizer,
     &options::EnableLoadPre, configureLoadPre},
    {"nestfold-unroll", "not unrolled", Stage::OnRequest, nullptr,
     configureUnroll},
};

static consteval bool runsBefore(std::string_view First,
                                 std::string_view Second) {
  auto Find = [](std::string_view Name) {
    return std::ranges::find_if(Table, [&](const PassEntry &Entry) {
      return std::string_view(Entry.Name.data()) == Name;
    });
  };
  return Find(First) < Find(Second) && Find(First)->When <= Find(Second)->When;
}

static_assert(runsBefore("nestfold-fortran", "nestfold-schedule"),
              "a nest shows its reuse once it reads no temporary");
static_assert(runsBefore("nestfold-reroll", "nestfold-schedule"),
              "rerolling gives back the nest that the user wrote");
static_assert(runsBefore("nestfold-delay", "nestfold-schedule"),
              "a version of the update would hide it from the loop of steps");
static_assert(runsBefore("nestfold-schedule", "nestfold-flatten"),
              "a flat loop has no order left to choose");
static_assert(runsBefore("nestfold-roll-for-vectorizer", "nestfold-load-pre"),
              "vectors gain more than the loads that copies share");
static_assert(runsBefore("nestfold-flatten", "nestfold-load-pre"),
              "values carried in registers would hide the addresses");

ArrayRef<PassEntry> passTable() { return Table; }

const PassEntry *findPass(StringRef Name) {
  // Pipelines written for LLVM's removed pass keep working.
  if (Name == "loop-reroll")
    Name = "nestfold-reroll";
  // Of two rows with one name, the later is the whole pass.
  for (const PassEntry &Entry : reverse(Table))
    if (Entry.Name == Name)
      return &Entry;
  return nullptr;
}

} // namespace nestfold
