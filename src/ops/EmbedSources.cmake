# Run as a script: writes OUTPUT, which defines `builtin_sources` as the text of FILES.
set(entries)
foreach(file IN LISTS FILES)
  cmake_path(GET file FILENAME name)
  file(READ ${file} text)
  string(APPEND entries "      {\"${name}\", R\"metal(${text})metal\"},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"ops/builtin_sources.hpp\"

std::span<const ingot::detail::BuiltinSource> ingot::detail::builtin_sources() {
  static constexpr BuiltinSource kSources[] = {
${entries}  };
  return kSources;
}
")
