#include "schedule/model/Motion.h"

#include "schedule/model/Tighten.h"

#include "llvm/IR/DataLayout.h"

using namespace llvm;

namespace nestfold {

int64_t sizeOf(const Model &M, const Reference &Ref) {
  return M.Values.facts().DL.getTypeStoreSize(Ref.Ty);
}

Motion motionOf(const Model &M, const Reference &Ref, unsigned Depth) {
  if (!Ref.Address.mentions(M.dim(Depth)))
    return Motion::Still;
  std::optional<Polynomial> Stride = strideOf(Ref.Address, M.dim(Depth));
  std::optional<int64_t> Bytes = Stride ? Stride->asConstant() : std::nullopt;
  if (!Bytes || std::abs(*Bytes) >= CacheLine)
    return Motion::Far;
  if (std::abs(*Bytes) != sizeOf(M, Ref))
    return Motion::Near;
  return *Bytes > 0 ? Motion::Forward : Motion::Backward;
}

bool varies(const Model &M, const Reference &Ref, unsigned Depth) {
  return Ref.isPrivateTo(Depth) || Ref.Address.mentions(M.dim(Depth));
}

std::optional<int64_t> feedsAfter(const Model &M, const Reference &Write,
                                  const Reference &Read, unsigned Depth) {
  constexpr int64_t MaxDistance = 4;
  if (Write.Of != Read.Of || Write.isPrivateTo(Depth))
    return std::nullopt;
  std::optional<Polynomial> Stride = strideOf(Write.Address, M.dim(Depth));
  for (int64_t Distance = 1; Stride && Distance <= MaxDistance; ++Distance)
    if (Write.Address - *Stride * Distance == Read.Address)
      return Distance;
  return std::nullopt;
}

static std::optional<Polynomial> whereTheyMeet(const Model &M,
                                               const Reference &Write,
                                               const Reference &Read,
                                               unsigned Depth) {
  if (Write.Of != Read.Of || varies(M, Read, Depth))
    return std::nullopt;
  std::optional<Polynomial> Point;
  for (auto [Moving, Fixed] : zip(Write.Subscripts, Read.Subscripts)) {
    if (Moving == Fixed)
      continue;
    std::optional<Polynomial::Line> Line = Moving.along(M.dim(Depth));
    if (Point || !Line || (Line->Slope != 1 && Line->Slope != -1))
      return std::nullopt;
    Point = (Fixed - Line->Rest) * Line->Slope;
  }
  return Point;
}

std::optional<Polynomial> meetingPoint(const Model &M, Code Loop,
                                       unsigned Depth) {
  Constraints Bounds = M.boundsOf(loopOf(Loop, Depth));
  for (const Statement &Writer : Loop)
    for (const Statement &Reader : Loop)
      for (const Reference &Read : drop_begin(Reader.Refs)) {
        auto Point = whereTheyMeet(M, Writer.target(), Read, Depth);
        if (Point && !follows(M.var(Depth) - *Point - 1, Bounds) &&
            !follows(*Point - M.var(Depth) - 1, Bounds))
          return Point;
      }
  return std::nullopt;
}

} // namespace nestfold
