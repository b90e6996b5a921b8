// Loads and stores. The lanes are cut into pieces whose addresses lie close together in a known
// pattern, and each piece is one vector access and a shuffle. A contiguous access is one piece; a
// gather has a piece for each lane.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/rows.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/cpu/vectorize/transpose.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// No system has smaller pages, so memory within one of these is all mapped or all not.
constexpr std::uint64_t kPageBytes = 4096;
/// A load may read this many times what it needs.
constexpr std::uint64_t kMaxOverread = 4;
constexpr unsigned kShortestPiece = 4;

/// The memory that one piece covers.
struct Window {
  unsigned lowest_lane = 0;
  unsigned length = 0;        ///< In elements.
  SmallVector<int> elements;  ///< Where each member of each lane lies in it.
};

class Access {
 public:
  Access(Lanes& lanes, Mask mask, Instruction& access)
      : lanes_(lanes),
        builder_(lanes.builder),
        mask_(mask),
        access_(access),
        store_(dyn_cast<StoreInst>(&access)),
        pointer_(getLoadStorePointerOperand(&access)),
        type_(getLoadStoreType(&access)),
        element_(type_->getScalarType()),
        members_(leaves_of(type_).size()),
        bytes_(access.getDataLayout().getTypeStoreSize(element_)),
        scratch_(lanes.is_scratch(pointer_)) {}

  Parts emit() {
    if (type_->isAggregateType() || !isPowerOf2_64(bytes_) ||
        !access_.getDataLayout().typeSizeEqualsStoreSize(element_)) {
      return replicate(lanes_, mask_, Unroll::never, access_);
    }
    if (store_) {
      rows_ = rows_of(lanes_, store_->getValueOperand());
      access_rows();
      return {};
    }
    rows_ = lanes_.loaded_rows[&access_] = access_rows().front();
    return rows_to_parts(builder_, rows_, members_);
  }

 private:
  /// Like the functions that it calls, returns the rows of a load and nothing for a store.
  Parts access_rows() {
    for (piece_ = lanes_.analysis.shape(pointer_).run; piece_ >= kShortestPiece; piece_ /= 2) {
      if (find_windows()) return by_pieces();
    }
    return scattered();
  }

  Parts lane_by_lane() {
    const Align alignment(lanes_.unit.register_bytes);
    Value* buffer = lanes_.take_buffer(bytes_ * members_ * lanes_.width);
    if (store_) builder_.CreateAlignedStore(rows_, buffer, alignment);
    for_each_lane(lanes_, mask_, Unroll::never, builder_.getVoidTy(), [&](LaneReader& reader) {
      Value* row = builder_.CreateGEP(ArrayType::get(element_, members_), buffer, reader.lane());
      if (store_) {
        store(builder_.CreateAlignedLoad(type_, row, Align(bytes_)), reader(pointer_));
      } else {
        builder_.CreateAlignedStore(load(type_, reader(pointer_)), row, Align(bytes_));
      }
      return nullptr;
    });
    if (store_) return {};
    return {builder_.CreateAlignedLoad(FixedVectorType::get(element_, members_ * lanes_.width),
                                       buffer, alignment)};
  }

  /// A store's window has to be exactly what the lanes write.
  bool find_windows() {
    const LaneShape shape = lanes_.analysis.shape(pointer_).with_run(piece_);
    const std::uint64_t needed = std::uint64_t{piece_} * members_;
    if (shape.span() > std::min(kMaxOverread * needed * bytes_, kScratchMargin - needed * bytes_) ||
        needed * bytes_ > kScratchMargin) {
      return false;
    }
    windows_.clear();
    for (unsigned first = 0; first < lanes_.width; first += piece_) {
      Window& window = windows_.emplace_back();
      window.lowest_lane = shape.extremes(first).first;
      for (unsigned lane = first; lane < first + piece_; ++lane) {
        const std::uint64_t offset = shape.offset(lane) - shape.offset(window.lowest_lane);
        if (offset % bytes_ != 0) return false;
        append_range(window.elements, seq<int>(offset / bytes_, offset / bytes_ + members_));
      }
      window.length = *max_element(window.elements) + 1;
      const auto written = [&](int element) { return is_contained(window.elements, element); };
      if (store_ && (window.length != needed || !all_of(seq<int>(needed), written))) return false;
    }
    return true;
  }

  Parts by_pieces() {
    Value* usable = check_shape(lanes_, pointer_);
    Parts addresses;
    for (const Window& window : windows_) {
      addresses.push_back(LaneReader(lanes_, builder_.getInt32(window.lowest_lane),
                                     LaneReader::Depth::patterns)(pointer_));
    }
    Form form = Form::whole;
    if (!mask_.full()) {
      redirect_idle_pieces(addresses);
      Value* allowed = builder_.CreateICmpEQ(mask_.bits, lanes_.all_lanes().bits);
      if (scratch_ || (store_ && has_masked_store())) {
        allowed = builder_.getTrue();
        form = scratch_ ? Form::blended : Form::masked;
      } else if (!store_) {
        allowed = builder_.CreateOr(allowed, within_pages(addresses));
      }
      usable = builder_.CreateAnd(usable, allowed);
    }
    return lanes_.choose(
        usable, [&] { return store_ ? store_pieces(addresses, form) : load_pieces(addresses); },
        [&] { return lane_by_lane(); });
  }

  [[nodiscard]] bool has_masked_store() const {
    return lanes_.unit.masked_store_bytes != 0 && bytes_ >= lanes_.unit.masked_store_bytes &&
           bytes_ <= 8;
  }

  /// A piece with no active lane may have any address.
  void redirect_idle_pieces(Parts& addresses) {
    if (piece_ == lanes_.width) return;
    for (const auto [index, address] : enumerate(addresses)) {
      const APInt own = APInt::getBitsSet(lanes_.width, index * piece_, (index + 1) * piece_);
      address = builder_.CreateSelect(builder_.CreateIsNotNull(builder_.CreateAnd(mask_.bits, own)),
                                      address, lanes_.dummy_memory());
    }
  }

  /// Then one active lane shows that its whole window can be read.
  Value* within_pages(const Parts& addresses) {
    Value* inside = builder_.getTrue();
    for (const auto [window, address] : zip_equal(windows_, addresses)) {
      Value* offset = builder_.CreateAnd(builder_.CreatePtrToInt(address, builder_.getInt64Ty()),
                                         kPageBytes - 1);
      inside = builder_.CreateAnd(
          builder_.CreateICmpULE(offset, builder_.getInt64(kPageBytes - window.length * bytes_)),
          inside);
    }
    return inside;
  }

  Value* load(Type* type, Value* address) {
    LoadInst* value = builder_.CreateAlignedLoad(type, address, Align(1));
    copy_aliasing(access_, *value);
    return value;
  }

  void store(Value* value, Value* address) {
    copy_aliasing(access_, *builder_.CreateAlignedStore(value, address, Align(1)));
  }

  Parts from_pieces(const Parts& pieces) {
    return {pieces.size() == 1 ? pieces[0] : concatenateVectors(builder_, pieces)};
  }

  Parts load_pieces(const Parts& addresses) {
    Parts pieces;
    for (const auto [window, address] : zip_equal(windows_, addresses)) {
      pieces.push_back(
          window.length == 1
              ? builder_.CreateVectorSplat(piece_, load(element_, address))
              : builder_.CreateShuffleVector(
                    load(FixedVectorType::get(element_, window.length), address), window.elements));
    }
    return from_pieces(pieces);
  }

  enum class Form : std::uint8_t { whole, blended, masked };

  Parts store_pieces(const Parts& addresses, Form form) {
    const auto emit_all = [&](Form chosen) {
      for (const auto [index, window, address] : enumerate(windows_, addresses)) {
        store_piece(index, window, address, chosen);
      }
      return Parts();
    };
    if (form != Form::masked) return emit_all(form);
    return lanes_.choose(
        builder_.CreateICmpEQ(mask_.bits, lanes_.all_lanes().bits),
        [&] { return emit_all(Form::whole); }, [&] { return emit_all(Form::masked); });
  }

  void store_piece(unsigned index, const Window& window, Value* address, Form form) {
    const auto source = [&](unsigned element) -> int {
      return index * window.length + (find(window.elements, element) - window.elements.begin());
    };
    Value* value = permute(builder_, rows_, window.length, source);
    if (form == Form::whole) return store(value, address);
    Value* active = permute(builder_, lanes_.mask_vector(mask_), window.length,
                            [&](unsigned element) { return source(element) / members_; });
    if (form == Form::masked) {
      return copy_aliasing(access_, *builder_.CreateMaskedStore(value, address, Align(1), active));
    }
    // This also rewrites what lies beside the variable, so it claims nothing about aliasing.
    Value* old = builder_.CreateAlignedLoad(value->getType(), address, Align(1));
    builder_.CreateAlignedStore(builder_.CreateSelect(active, value, old), address, Align(1));
  }

  Parts scattered() {
    if (!store_ && members_ == 1 && lanes_.unit.fast_gather && (bytes_ == 4 || bytes_ == 8) &&
        lanes_.analysis.shape(pointer_).is_varying()) {
      CallInst* gather =
          builder_.CreateMaskedGather(lanes_.vector_type(element_), lanes_.vector(pointer_),
                                      Align(1), lanes_.mask_vector(mask_));
      return {gather};
    }
    if (!mask_.full()) return lane_by_lane();
    if (members_ == 1) return replicate(lanes_, mask_, Unroll::if_full, access_);

    Parts pieces;
    for (unsigned lane = 0; lane < lanes_.width; ++lane) {
      Value* address =
          LaneReader(lanes_, builder_.getInt32(lane), LaneReader::Depth::addressing)(pointer_);
      if (store_) {
        store(permute(builder_, rows_, members_, [&](unsigned at) { return lane * members_ + at; }),
              address);
      } else {
        pieces.push_back(load(type_, address));
      }
    }
    return store_ ? Parts() : from_pieces(pieces);
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  Mask mask_;
  Instruction& access_;
  StoreInst* store_;
  Value* pointer_;
  Type* type_;
  Type* element_;
  unsigned members_;
  std::uint64_t bytes_;  ///< Of one element.
  bool scratch_;
  Value* rows_ = nullptr;
  unsigned piece_ = 1;  ///< Lanes in each piece.
  SmallVector<Window> windows_;
};

}  // namespace

Parts emit_access(Lanes& lanes, Mask mask, Instruction& access) {
  return Access(lanes, mask, access).emit();
}

}  // namespace ingot::compiler
