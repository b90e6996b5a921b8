#include "compiler/frontend/frontend.hpp"

#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/MultiplexConsumer.h>
#include <llvm/ADT/SetVector.h>
#include <llvm/Support/BuryPointer.h>

#include "compiler/failure.hpp"
#include "compiler/frontend/address_space_check.hpp"
#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/clang_instance.hpp"
#include "compiler/frontend/deferred_generator.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/entry_point.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/language.hpp"
#include "compiler/frontend/other_kernels.hpp"
#include "compiler/frontend/parse.hpp"
#include "compiler/frontend/program_inputs.hpp"
#include "compiler/frontend/resource_types.hpp"
#include "compiler/frontend/signature.hpp"
#include "compiler/frontend/source_lines.hpp"
#include "compiler/frontend/strict.hpp"
#include "compiler/frontend/token_adapter.hpp"
#include "compiler/frontend/unavailable_code.hpp"

namespace ingot::compiler {
using namespace clang;
using protocol::Action;
namespace {

/// A vertex, fragment or other such function, which only the host can call.
bool is_other_stage(const FunctionDecl& function) { return !feature_marked_on(function).empty(); }

/// Finds the kernels and other entry points, and spares the parser the bodies of those that the
/// request is not about.
class KernelCollector final : public ASTConsumer {
 public:
  explicit KernelCollector(std::string wanted) : wanted_(std::move(wanted)) {}

  void count_mentions(ArrayRef<Token> tokens) {
    for (const Token& token : tokens) {
      if (token.is(tok::identifier)) ++mentions_[token.getIdentifierInfo()];
    }
  }

  bool HandleTopLevelDecl(DeclGroupRef group) override {
    for (const Decl* declaration : group) collect(*declaration);
    return true;
  }

  bool shouldSkipFunctionBody(Decl* declaration) override {
    const FunctionDecl* generic = declaration->getAsFunction();
    if (generic && is_other_stage(*generic)) return true;
    const auto* function = dyn_cast<FunctionDecl>(declaration);
    // A kernel that is named again may be called by the one that is wanted.
    return function && !wanted_.empty() && is_kernel(*function) &&
           mentions_.lookup(function->getIdentifier()) == 1 && host_name(*function) != wanted_;
  }

  [[nodiscard]] ArrayRef<const FunctionDecl*> kernels() const { return kernels_.getArrayRef(); }

 private:
  void collect(const Decl& declaration) {
    if (isa<NamespaceDecl, LinkageSpecDecl>(declaration)) {
      for (const Decl* member : cast<DeclContext>(declaration).decls()) collect(*member);
    }
    const auto* function = dyn_cast<FunctionDecl>(&declaration);
    if (!function || function->isTemplated()) return;
    // An instantiation whose body had an error is left without one.
    const bool is_defined = function->isThisDeclarationADefinition() ||
                            (function->isTemplateInstantiation() && function->isInvalidDecl());
    if ((is_kernel(*function) || is_other_stage(*function)) && is_defined &&
        function->getTemplateSpecializationKind() != TSK_ImplicitInstantiation) {
      kernels_.insert(function);
    }
  }

  std::string wanted_;
  llvm::DenseMap<const IdentifierInfo*, unsigned> mentions_;
  llvm::SetVector<const FunctionDecl*> kernels_;
};

bool has_debug_information(const protocol::Request& request) {
  return request.target.checked || request.insight.has_lines || request.insight.is_debugged;
}

/// The sanitizer's reports need lines, columns and the names of variables, and a debugger all
/// types.
void describe_source(const protocol::Request& request, CodeGenOptions& options) {
  using namespace llvm::codegenoptions;
  options.setDebugInfo(request.target.checked        ? DebugInfoConstructor
                       : request.insight.is_debugged ? FullDebugInfo
                                                     : DebugLineTablesOnly);
  options.DebugColumnInfo = !request.insight.is_debugged;
  options.DwarfVersion = 4;
  // Clang shortens a path by what it shares with this one, unless that is only the root.
  options.DebugCompilationDir = "/";
}

std::optional<protocol::Position::Of> position_named(StringRef attribute) {
  using enum protocol::Position::Of;
  if (attribute == "thread_position_in_grid") return thread_in_grid;
  if (attribute == "thread_position_in_threadgroup") return thread_in_threadgroup;
  if (attribute == "threadgroup_position_in_grid") return threadgroup_in_grid;
  return std::nullopt;
}

class Frontend {
 public:
  Frontend(const protocol::Request& request, const StandardLibrary& library,
           llvm::LLVMContext& context, protocol::Response& response)
      : request_(request),
        response_(response),
        diagnostics_(response.diagnostics),
        clang_(create_clang(request.source, library,
                            request.target.checked ? Purpose::checked_source : Purpose::user_source,
                            request.action == Action::index ? &response : nullptr, diagnostics_)) {
    std::vector<std::unique_ptr<ASTConsumer>> consumers;
    consumers.push_back(std::make_unique<KernelCollector>(request.kernel));
    collector_ = static_cast<KernelCollector*>(consumers.back().get());
    if (request.action == Action::compile) {
      if (has_debug_information(request)) describe_source(request, clang_->getCodeGenOpts());
      consumers.push_back(
          std::make_unique<DeferredGenerator>(CreateLLVMCodeGen(*clang_, "kernel", context)));
      generator_ = static_cast<DeferredGenerator*>(consumers.back().get());
    }
    clang_->setASTConsumer(std::make_unique<MultiplexConsumer>(std::move(consumers)));
    clang_->createSema(TU_Complete, nullptr);
    constants_ = std::make_unique<FunctionConstants>(clang_->getSema(), request.constants);
    unavailable_ = std::make_unique<UnavailableCode>(clang_->getSema(), response.diagnostics);
  }

  std::optional<KernelModule> run() {
    parse();
    if (!failed()) check_address_spaces(clang_->getASTContext(), *unavailable_);
    if (!failed() && is_strict()) refusals_ = find_refusals(clang_->getASTContext(), written_);
    if (request_.source.strict) {
      for (const auto& [location, reason, is_future] : refusals_)
        (is_future ? report_warning : report_error)(clang_->getDiagnostics(), location, reason);
    }
    if (failed()) return std::nullopt;
    const std::vector<std::string> names = kernel_names();
    if (request_.action == Action::index) response_.kernel_names = names;
    if (request_.action != Action::reflect) response_.constants = constants_->all();
    for (const FunctionDecl* kernel : collector_->kernels()) {
      if (!request_.kernel.empty() && host_name(*kernel) != request_.kernel) continue;
      if (!is_available(host_name(*kernel), unavailable_->need_of(*kernel))) continue;
      const Signature signature =
          read_signature(clang_->getSema(), *kernel, request_.action == Action::compile);
      if (request_.action == Action::compile) return generate(*kernel, signature);
      if (request_.action == Action::reflect) reflect(*kernel, signature);
    }
    report_failed_instantiations();
    if (!request_.kernel.empty() && response_.kernels.empty()) {
      report_error(clang_->getDiagnostics(), {}, "'" + request_.kernel + "' is not a kernel");
    }
    return std::nullopt;
  }

  [[nodiscard]] bool failed() const { return clang_->getDiagnostics().hasErrorOccurred(); }

 private:
  [[nodiscard]] bool is_strict() const { return request_.source.strict || request_.target.checked; }

  void parse() {
    Sema& sema = clang_->getSema();
    parsed_language = request_.source.language;
    if (parsed_language != protocol::Language::metal_3_2) {
      // Clang would say this of `t[x, y]` before a hook can see the subscript.
      clang_->getDiagnostics().setSeverity(diag::warn_unused_comma_left_operand,
                                           diag::Severity::Ignored, {});
    }
    const auto adapt = [&](std::vector<Token> tokens) {
      if (!request_.kernel.empty()) remove_other_kernels(tokens, request_.kernel);
      if (is_strict()) written_ = tokens;
      const AdaptedSource adapted = adapt_tokens(sema.getPreprocessor(), tokens);
      if (adapted.has_unavailable_marks) unavailable_->note_marks();
      tokens = without_other_instantiations(adapted);
      collector_->count_mentions(tokens);
      return tokens;
    };
    parse_main_file(sema, adapt, [&] {
      if (request_.action == Action::index) drop_implicit_instantiations(sema);
    });
    std::vector<SourceLocation> starts;
    starts.reserve(parsed_.size());
    for (const NamedInstantiation& each : parsed_) starts.push_back(each.location);
    unavailable_->excuse_errors(collector_->kernels(), std::move(starts));
  }

  /// An entry point that needs an unavailable feature is an error only for those who ask for it.
  bool is_available(const std::string& name, const FeatureUse& need) {
    if (need.feature.empty()) return true;
    const std::string message = "'" + name + "' needs " + need.feature.str() +
                                (need.feature == kTensors ? ", which language version 3.2 lacks"
                                                          : ", which Ingot does not support");
    if (!request_.kernel.empty()) {
      throw Failure(
          protocol::Status::invalid_source,
          need.location.printToString(clang_->getSourceManager()) + ": error: " + message);
    }
    report_warning(clang_->getDiagnostics(), need.location, message);
    return false;
  }

  /// An explicit instantiation with an excused error leaves no kernel to ask about its needs.
  void report_failed_instantiations() {
    if (!unavailable_->has_broken_code()) return;
    llvm::StringSet<> found;
    for (const FunctionDecl* kernel : collector_->kernels()) found.insert(host_name(*kernel));
    for (const NamedInstantiation& each : parsed_) {
      if (found.contains(each.name)) continue;
      is_available(each.name, unavailable_->need_of_instantiation(each.location));
    }
  }

  static void drop_implicit_instantiations(Sema& sema) {
    llvm::erase_if(sema.PendingInstantiations, [](const auto& pending) {
      const auto* function = dyn_cast<FunctionDecl>(pending.first);
      return function && !is_kernel(*function);
    });
    // Clang would miss the definitions of those that no other file could supply, as for a lambda.
    sema.UndefinedButUsed.clear();
  }

  /// A file may instantiate thousands of kernels, and a request pays only for those it is about.
  std::vector<Token> without_other_instantiations(const AdaptedSource& source) {
    std::vector<Token> kept;
    const Token* next = source.tokens.data();
    for (const NamedInstantiation& instantiation : source.instantiations) {
      if (request_.action != Action::index &&
          (request_.kernel.empty() || request_.kernel == instantiation.name)) {
        parsed_.push_back(instantiation);
        continue;
      }
      kept.insert(kept.end(), next, &source.tokens[instantiation.begin]);
      next = &source.tokens[instantiation.end];
      unparsed_.push_back(instantiation);
    }
    kept.insert(kept.end(), next, source.tokens.data() + source.tokens.size());
    return kept;
  }

  std::vector<std::string> kernel_names() {
    std::vector<std::string> names;
    llvm::StringSet<> seen;
    const auto add = [&](const std::string& name, SourceLocation location) {
      if (seen.insert(name).second) return names.push_back(name);
      report_error(clang_->getDiagnostics(), location, "two kernels are named '" + name + "'");
    };
    for (const FunctionDecl* kernel : collector_->kernels()) {
      add(host_name(*kernel), kernel->getLocation());
    }
    for (const NamedInstantiation& kernel : unparsed_) add(kernel.name, kernel.location);
    return names;
  }

  void reflect(const FunctionDecl& declaration, const Signature& signature) {
    protocol::Kernel& kernel = response_.kernels.emplace_back();
    kernel.name = host_name(declaration);
    kernel.max_threads = signature.max_threads;
    for (const Parameter& parameter : signature.parameters) {
      kernel.arguments.push_back(parameter.argument);
    }
    for (const auto& [index, use] : constants_->used_by(declaration)) {
      kernel.constants.push_back(index);
      if (use.guarded) kernel.optional_constants.push_back(index);
    }
  }

  /// The handle of a bound texture or tensor points into the thread's own memory.
  void refuse_escaping_handles(const FunctionDecl& declaration, const Signature& signature) {
    const bool has_handles = llvm::any_of(signature.parameters, [](const Parameter& each) {
      return each.argument.texture || each.argument.tensor;
    });
    if (!has_handles || request_.target.architecture == protocol::Architecture::metal) return;
    if (const SourceLocation store = first_stored_handle(declaration); store.isValid()) {
      report_error(clang_->getDiagnostics(), store,
                   "a kernel with a texture or a tensor argument cannot store one in an argument "
                   "buffer; write its resource_id from the host");
    }
  }

  void describe_for_sanitizer(KernelModule& kernel, const FunctionDecl& declaration,
                              const Signature& signature) const {
    const auto frame_at = [&](SourceLocation location, std::string function) {
      const PresumedLoc place = clang_->getSourceManager().getPresumedLoc(location);
      return SourceFrame{std::move(function), place.getFilename(), place.getLine(),
                         place.getColumn(),
                         kernel.source_line(place.getFilename(), place.getLine()).value_or("")};
    };
    protocol::Checks& checks = kernel.source_checks;
    checks.declaration = {frame_at(declaration.getLocation(), declaration.getNameAsString())};
    for (const auto& [location, reason, is_future] : refusals_) {
      if (is_future) continue;
      checks.sites.push_back({.role = protocol::SiteRole::notice,
                              .kind = AccessKind::none,
                              .finding = FindingKind::unportable_source,
                              .detail = reason,
                              .stack = {frame_at(location, "")}});
    }
    for (const Parameter& parameter : signature.parameters) {
      if (const auto of = position_named(parameter.argument.builtin)) {
        checks.positions.push_back(
            {parameter.argument.name, *of, parameter.components, parameter.component_bits});
      }
    }
  }

  std::optional<KernelModule> generate(const FunctionDecl& declaration,
                                       const Signature& signature) {
    refuse_escaping_handles(declaration, signature);
    if (failed()) return std::nullopt;
    KernelModule kernel;
    kernel.name = request_.kernel;
    for (const auto& [index, use] : constants_->used_by(declaration)) {
      if (use.entry->defined) continue;
      kernel.unset_constants.push_back(
          {use.entry->constant, generator_->symbol_of(*use.entry->declaration), use.guarded});
    }
    const std::string symbol = generator_->symbol_of(declaration);
    kernel.module = generator_->generate(declaration, *unavailable_);
    if (failed()) return std::nullopt;
    if (has_debug_information(request_))
      kernel.source_line = SourceLines(clang_->getSourceManager());
    kernel.directory = request_.source.working_directory;
    if (request_.target.checked) describe_for_sanitizer(kernel, declaration, signature);
    create_entry_point(kernel, *kernel.module->getFunction(symbol), signature,
                       request_.target.resources,
                       [&](const VarDecl& variable) { return generator_->symbol_of(variable); });
    return kernel;
  }

  const protocol::Request& request_;
  protocol::Response& response_;
  llvm::raw_string_ostream diagnostics_;
  std::unique_ptr<CompilerInstance> clang_;
  KernelCollector* collector_ = nullptr;
  DeferredGenerator* generator_ = nullptr;
  std::unique_ptr<FunctionConstants> constants_;
  ProgramInputs inputs_;
  std::unique_ptr<UnavailableCode> unavailable_;
  std::vector<NamedInstantiation> parsed_;
  std::vector<NamedInstantiation> unparsed_;
  std::vector<Token> written_;  ///< Before adaptation; kept only for the strict check.
  std::vector<Refusal> refusals_;
};

}  // namespace

std::optional<KernelModule> run_frontend(const protocol::Request& request,
                                         const StandardLibrary& library, llvm::LLVMContext& context,
                                         protocol::Response& response) {
  if (request.source.text.starts_with("MTLB")) {
    throw Failure(
        protocol::Status::invalid_source,
        request.source.path + ": error: this is a binary .metallib; Ingot needs the .metal source");
  }
  auto frontend = std::make_unique<Frontend>(request, library, context, response);
  std::optional<KernelModule> kernel = frontend->run();
  if (frontend->failed()) response.status = protocol::Status::invalid_source;
  response.diagnostics = in_metal_terms(response.diagnostics);
  // The process ends with this request, and taking the AST apart would only delay it.
  llvm::BuryPointer(std::move(frontend));
  return kernel;
}

}  // namespace ingot::compiler
