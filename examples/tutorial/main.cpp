// The code of docs/tutorial.md. Its argument is the path of shares.metal.
#include <ingot/ingot.hpp>
#include <iostream>

namespace {

using namespace ingot;

void launch(const Stream& stream, const Function& shares) {
  const Array x = ones(stream, {2, 64}, DType::float32);
  shares.dispatch(stream, Dispatch(Threads(x.size()), 64).buffer(0, x));
  std::cout << "share: " << stream.read<float>(x)[0] << '\n';
}

void find_the_race(const Library& library) {
  const Stream checked = Device::cpu().new_stream({.sanitize = true});
  try {
    launch(checked, library.function("shares", FunctionConstants().set("kSynchronize", false)));
  } catch (const SanitizerError& error) {
    for (const Finding& finding : error.findings()) {
      if (finding.kind == FindingKind::data_race) std::cout << to_string(finding) << '\n';
    }
  }
}

void launch_often(const Stream& stream, const Function& shares) {
  const Array x = ones(stream, {1024, 64}, DType::float32);
  PreparedDispatch plan =
      shares.prepare(stream.device(), Dispatch(Threads(x.size()), 64).buffer(0, x));
  const Event start = stream.record_event();
  for (int i = 0; i < 100; ++i) plan.dispatch(stream);
  std::cout << "seconds: " << elapsed(start, stream.record_event()).count() << '\n';
}

void mix_with_operations(const Stream& stream, const Function& shares) {
  const auto top_share = compile<1, 1>(stream, [&](const Stream& s, const Array& x) {
    const Array energy = add_scalar(s, multiply(s, x, x), 1);
    shares.dispatch(s, Dispatch(Threads(energy.size()), 64).buffer(0, energy));
    return max(s, energy);
  });
  const Array x = arange(stream, 0, 64, 1, DType::float32);
  const auto [top] = top_share(stream, {x});
  std::cout << "top share: " << stream.read<float>(top)[0] << '\n';
  std::cout << "launches: " << top_share.info({x}).launches << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  const char* path = argc > 1 ? argv[1] : "shares.metal";
  const Stream stream = Device::best().new_stream();
  const Library library = Library::from_file(path);
  const Function shares = library.function("shares", FunctionConstants().set("kSynchronize", true));

  launch(stream, shares);
  find_the_race(library);
  launch_often(stream, shares);
  mix_with_operations(stream, shares);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
