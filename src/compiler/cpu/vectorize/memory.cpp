// Loads and stores. The lanes are cut into pieces whose addresses lie close together in a known
// pattern, and each piece is one vector access and a shuffle. A contiguous access is one piece; a
// gather has a piece for each lane. The lanes of a tile are not in memory's order, so there it is
// the memory that is cut, into segments. A guard checks each piece as a whole, and leaves an access
// that fails to a routine which checks each lane.
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/Module.h>

#include "compiler/cpu/routines.hpp"
#include "compiler/cpu/vectorize/guards.hpp"
#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/rows.hpp"
#include "compiler/cpu/vectorize/segments.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/cpu/vectorize/tables.hpp"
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

class LaneAccess {
 public:
  LaneAccess(Lanes& lanes, Mask mask, Instruction& access)
      : lanes_(lanes),
        builder_(lanes.builder),
        mask_(mask),
        access_(access),
        store_(dyn_cast<StoreInst>(&access)),
        guard_(Guard::of(lanes, access)),
        pointer_(guard_ ? guard_->pointer() : getLoadStorePointerOperand(&access)),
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
    return parts_of(lanes_, rows_, members_);
  }

 private:
  enum class Form : std::uint8_t { whole, blended, masked };

  /// Like the functions that it calls, returns the rows of a load and nothing for a store.
  Parts access_rows() {
    if (const auto segments = find_segments()) return by_segments(*segments);
    for (piece_ = lanes_.analysis.shape(pointer_).run; piece_ >= kShortestPiece; piece_ /= 2) {
      if (find_windows()) return by_pieces();
    }
    const std::optional<Places> all = store_ || !mask_.full() ? std::nullopt : places();
    if (const auto blocks = all ? all->covered() : std::nullopt) return by_segments(*blocks);
    if (const auto table = find_table()) return by_table(*table);
    return scattered();
  }

  [[nodiscard]] bool shares_code() const { return lanes_.economy != Economy::none; }

  /// `transfer` copies between memory and the rows in a buffer. LLVM would merge the load from that
  /// on a rare path with the usual one, whose address later passes could then not follow. It leaves
  /// a volatile load alone.
  Parts through_buffer(bool is_rare, function_ref<void(Value*)> transfer) {
    const Align alignment(lanes_.unit.register_bytes);
    Value* buffer = lanes_.take_buffer(bytes_ * members_ * lanes_.width);
    if (store_) builder_.CreateAlignedStore(rows_, buffer, alignment);
    transfer(buffer);
    if (store_) return {};
    return {builder_.CreateAlignedLoad(FixedVectorType::get(element_, members_ * lanes_.width),
                                       buffer, alignment, /*isVolatile=*/is_rare)};
  }

  [[nodiscard]] Transfer direction() const { return store_ ? Transfer::scatter : Transfer::gather; }

  /// Whether a shared routine can make the access.
  [[nodiscard]] bool suits_routine() const {
    if (!guard_) return true;
    const std::optional<Bounds> bounds = guard_->common_bounds();
    return bounds && !bounds->is_guess;
  }

  Parts lane_by_lane() {
    // A constant table of addresses needs no making.
    const bool is_shorter = guard_ || (shares_code() && lanes_.analysis.is_scalar(pointer_));
    if (is_shorter && suits_routine()) return by_call(/*is_rare=*/true);
    return through_buffer(/*is_rare=*/true, [&](Value* buffer) { loop_over_lanes(buffer); });
  }

  void loop_over_lanes(Value* buffer) {
    for_each_lane(lanes_, mask_, Unroll::never, builder_.getVoidTy(), [&](LaneReader& reader) {
      Value* row = builder_.CreateGEP(ArrayType::get(element_, members_), buffer, reader.lane());
      if (guard_) {
        const Bounds bounds = guard_->final_bounds(reader);
        copy_row(builder_, direction(), reader(pointer_), row, bytes_ * members_, bounds);
      } else if (store_) {
        store(builder_.CreateAlignedLoad(type_, row, Align(bytes_)), reader(pointer_));
      } else {
        builder_.CreateAlignedStore(load(type_, reader(pointer_)), row, Align(bytes_));
      }
      return nullptr;
    });
  }

  /// Whether the guard admits `bytes` from an address on, which hold all that the lanes access.
  Value* admits(Value* address, std::uint64_t bytes) {
    if (!guard_) return builder_.getTrue();
    const std::optional<Bounds> bounds = guard_->common_bounds();
    return bounds ? create_inside_test(builder_, address, bytes, *bounds)
                  : guard_->admits_lanes(mask_);
  }

  Value* both(Value* first, Value* second) {
    return first == builder_.getTrue() ? second : builder_.CreateAnd(first, second);
  }

  Value* admits_windows(const Parts& addresses) {
    if (!guard_ || !guard_->common_bounds()) return admits(nullptr, 0);
    Value* all = builder_.getTrue();
    for (const auto [index, window, address] : enumerate(windows_, addresses)) {
      Value* inside = admits(address, window.length * bytes_);
      if (!mask_.full() && windows_.size() > 1) {
        inside =
            builder_.CreateOr(builder_.CreateNot(is_active(index)), builder_.CreateFreeze(inside));
      }
      all = both(all, inside);
    }
    return all;
  }

  /// Under `if (lane < count)`, a window may be longer than the array that holds its active lanes.
  Value* admits_active_lanes(const Parts& addresses) {
    const LaneShape shape = lanes_.analysis.shape(pointer_);
    const bool is_consecutive = all_of(seq(lanes_.width), [&](unsigned lane) {
      return std::cmp_equal(shape.offset(lane), lane * members_ * bytes_);
    });
    if (!guard_ || !guard_->common_bounds() || windows_.size() > 1 || !is_consecutive) {
      return admits_windows(addresses);
    }
    const auto admits_lane = [&](Value* lane) {
      return admits(builder_.CreateGEP(ArrayType::get(element_, members_), addresses[0], lane),
                    members_ * bytes_);
    };
    Value* first = admits_lane(lanes_.first_active(mask_));
    return builder_.CreateAnd(first, admits_lane(lanes_.last_active(mask_)));
  }

  /// Whether the windows can be accessed in that form, although some lanes may be inactive.
  Value* allows_idle_lanes(Parts addresses, Form form) {
    if (form != Form::whole) return admits_active_lanes(addresses);
    Value* is_full = builder_.CreateICmpEQ(mask_.bits, lanes_.all_lanes().bits);
    if (store_) return both(admits_windows(addresses), is_full);
    // What lies inside the bounds can be read, whoever needs it.
    Value* is_inside =
        guard_ && guard_->common_bounds() ? admits_windows(addresses) : builder_.getFalse();
    Value* is_admitted = admits_active_lanes(addresses);
    redirect_idle_pieces(addresses);
    return builder_.CreateLogicalOr(
        is_inside, both(is_admitted, builder_.CreateOr(is_full, within_pages(addresses))));
  }

  /// One comparison for each window shows both that it is inside and that its indices do not wrap.
  Value* admits_indices(const IndexedAddress& address) {
    RangeTests tests(builder_, /*headroom=*/kScratchMargin);
    for (const Window& window : windows_) {
      LaneReader lowest(lanes_, builder_.getInt32(window.lowest_lane), LaneReader::Depth::patterns);
      tests.require_inside(
          {lanes_.scalar(address.base), lowest(address.index), address.scale, address.offset},
          static_cast<std::int64_t>(window.length * bytes_), *guard_->common_bounds());
    }
    return both(check_shape(lanes_, address.index), tests.all_pass());
  }

  Value* is_active(unsigned piece) {
    const APInt own = APInt::getBitsSet(lanes_.width, piece * piece_, (piece + 1) * piece_);
    return builder_.CreateIsNotNull(builder_.CreateAnd(mask_.bits, own));
  }

  /// A table of addresses that is made on a rare path cannot be shared with later accesses.
  Parts by_call(bool is_rare = false) {
    if (!suits_routine()) return lane_by_lane();
    Module& module = *access_.getModule();
    Value* base = nullptr;
    Value* offsets = nullptr;
    if (lanes_.analysis.is_scalar(pointer_)) {
      base = builder_.CreatePtrToInt(lanes_.scalar(pointer_), builder_.getInt64Ty());
      const LaneShape shape = lanes_.analysis.shape(pointer_);
      SmallVector<std::int64_t> distances(shape.offsets.begin(), shape.offsets.end());
      distances.resize(lanes_.width);
      Constant* values = ConstantDataArray::get(module.getContext(), distances);
      auto* table = new GlobalVariable(module, values->getType(), /*isConstant=*/true,
                                       GlobalValue::PrivateLinkage, values);
      table->setUnnamedAddr(GlobalValue::UnnamedAddr::Global);
      offsets = table;
    } else if (is_rare) {
      base = builder_.getInt64(0);
      offsets = lanes_.take_buffer(sizeof(std::uint64_t) * lanes_.width);
      // Several rare paths would share the vector form of an index, which would then be computed
      // on the usual one.
      for_each_lane(lanes_, mask_, Unroll::never, builder_.getVoidTy(), [&](LaneReader& reader) {
        Value* address = reader(pointer_);
        builder_.CreateStore(address,
                             builder_.CreateGEP(address->getType(), offsets, reader.lane()));
        return nullptr;
      });
    } else {
      APInt distance(64, 0);
      offsets = lanes_.address_table(pointer_->stripAndAccumulateConstantOffsets(
          module.getDataLayout(), distance, /*AllowNonInbounds=*/true));
      base = builder_.getInt(distance);
    }
    Function& routine = transfer_routine(module, direction(), lanes_.width, bytes_ * members_,
                                         guard_.has_value(), is_rare);
    return through_buffer(is_rare, [&](Value* buffer) {
      SmallVector<Value*> arguments = {
          base, offsets, builder_.CreateZExt(mask_.bits, builder_.getInt32Ty()), buffer};
      if (guard_) arguments.append({guard_->common_bounds()->begin, guard_->common_bounds()->end});
      builder_.CreateCall(&routine, arguments)->setCallingConv(routine.getCallingConv());
    });
  }

  /// Nothing unless one pattern holds for all lanes.
  [[nodiscard]] std::optional<Places> places() const {
    const LaneShape shape = lanes_.analysis.shape(pointer_);
    if (shape.run != lanes_.width || shape.offsets.empty()) return std::nullopt;
    return Places(shape, members_, bytes_);
  }

  [[nodiscard]] std::optional<Segments> find_segments() const {
    const std::optional<Places> all = places();
    if (!all) return std::nullopt;
    if (!is_sorted(lanes_.analysis.shape(pointer_).offsets)) return all->tiled();
    // In windows, each of those would need other shuffles.
    return store_ || !mask_.full() ? std::nullopt : all->odd_blocks();
  }

  /// Nothing unless the whole table may be read, or a guard can tell.
  [[nodiscard]] std::optional<ShortTable> find_table() const {
    const auto table = store_ ? std::nullopt : ShortTable::of(lanes_, pointer_, type_);
    const bool is_readable = guard_ ? guard_->common_bounds().has_value()
                                    : table && (scratch_ || table->is_whole_constant());
    return is_readable ? table : std::nullopt;
  }

  Parts by_table(const ShortTable& table) {
    Value* first = byte_offset(builder_, lanes_.scalar(table.address.base), table.address.offset);
    return lanes_.choose(
        admits(first, table.entries * bytes_),
        [&] {
          return Parts{
              table.pick(lanes_, load(FixedVectorType::get(element_, table.entries), first))};
        },
        [&] { return lane_by_lane(); }, Lanes::Odds::remote);
  }

  Parts by_segments(const Segments& segments) {
    Value* usable = check_shape(lanes_, pointer_);
    const std::uint64_t reach = lanes_.analysis.shape(pointer_).span() + members_ * bytes_;
    if (!mask_.full() && (store_ || !scratch_ || reach > kScratchMargin)) {
      usable =
          builder_.CreateAnd(usable, builder_.CreateICmpEQ(mask_.bits, lanes_.all_lanes().bits));
    }
    Value* first = LaneReader(lanes_, builder_.getInt32(0), LaneReader::Depth::patterns)(pointer_);
    if (guard_) {
      usable =
          both(usable, admits(byte_offset(builder_, first, *min_element(segments.starts)), reach));
    }
    const auto whole = [&] {
      Parts loaded;
      for (const unsigned index : seq<unsigned>(segments.starts.size())) {
        Value* address = byte_offset(builder_, first, segments.starts[index]);
        const auto source = [&](unsigned at) -> int {
          return find(segments.elements, index * segments.length + at) - segments.elements.begin();
        };
        if (store_) {
          store(permute(builder_, rows_, segments.length, source), address);
        } else {
          loaded.push_back(load(FixedVectorType::get(element_, segments.length), address));
        }
      }
      if (store_) return Parts();
      return Parts{builder_.CreateShuffleVector(from_pieces(loaded).front(), segments.elements)};
    };
    return lanes_.choose(usable, whole, [&] { return lane_by_lane(); });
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
    if (shares_code() && !mask_.full() && windows_.size() > 1) return by_call();
    Parts addresses;
    for (const Window& window : windows_) {
      addresses.push_back(LaneReader(lanes_, builder_.getInt32(window.lowest_lane),
                                     LaneReader::Depth::patterns)(pointer_));
    }
    const auto indexed = guard_ && mask_.full() ? guard_->indexed_address() : std::nullopt;
    Value* usable = indexed ? admits_indices(*indexed) : check_shape(lanes_, pointer_);
    Form form = Form::whole;
    if (mask_.full()) {
      if (!indexed) usable = both(usable, admits_windows(addresses));
    } else {
      if (scratch_ || (store_ && has_masked_store()))
        form = scratch_ ? Form::blended : Form::masked;
      usable = both(usable, allows_idle_lanes(addresses, form));
      redirect_idle_pieces(addresses);
    }
    return lanes_.choose(
        usable, [&] { return store_ ? store_pieces(addresses, form) : load_pieces(addresses); },
        [&] { return lane_by_lane(); }, mask_.full() ? Lanes::Odds::remote : Lanes::Odds::lopsided);
  }

  [[nodiscard]] bool has_masked_store() const {
    return lanes_.unit.masked_store_bytes != 0 && bytes_ >= lanes_.unit.masked_store_bytes &&
           bytes_ <= 8;
  }

  /// A piece with no active lane may have any address.
  void redirect_idle_pieces(Parts& addresses) {
    if (piece_ == lanes_.width) return;
    for (const auto [index, address] : enumerate(addresses)) {
      address = builder_.CreateSelect(is_active(index), address, lanes_.dummy_memory());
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
    LoadInst* value =
        builder_.CreateAlignedLoad(type, address, Align(1), access_.hasMetadata(kReadInPlace));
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
    const bool gathers = !store_ && members_ == 1 && lanes_.unit.fast_gather &&
                         (bytes_ == 4 || bytes_ == 8) &&
                         lanes_.analysis.shape(pointer_).is_varying();
    if (!gathers && shares_code()) return by_call();
    if (!gathers && !mask_.full()) return lane_by_lane();
    const auto all_at_once = [&]() -> Parts {
      if (!gathers) return unrolled();
      return {builder_.CreateMaskedGather(lanes_.vector_type(element_), lanes_.vector(pointer_),
                                          Align(1), lanes_.mask_vector(mask_))};
    };
    return lanes_.choose(admits_scattered(), all_at_once, [&] { return lane_by_lane(); });
  }

  Value* admits_scattered() {
    const LaneShape shape = lanes_.analysis.shape(pointer_);
    if (!guard_) return builder_.getTrue();
    if (!lanes_.analysis.is_scalar(pointer_) || !isUInt<62>(shape.span())) {
      return guard_->admits_lanes(mask_);
    }
    LaneReader lowest(lanes_, builder_.getInt32(shape.extremes(0).first),
                      LaneReader::Depth::patterns);
    return admits(lowest(pointer_), shape.span() + members_ * bytes_);
  }

  Parts unrolled() {
    if (members_ == 1) {
      return for_each_lane(
          lanes_, mask_, Unroll::if_full, access_.getType(), [&](LaneReader& reader) {
            return lanes_.copy(access_, [&](Value* operand) {
              return reader(operand == getLoadStorePointerOperand(&access_) ? pointer_ : operand);
            });
          });
    }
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
  std::optional<Guard> guard_;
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
  return LaneAccess(lanes, mask, access).emit();
}

}  // namespace ingot::compiler
