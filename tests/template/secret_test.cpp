#include <cstdlib>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <sluice/sdk/text.hpp>

#include "core/base/secrets.hpp"
#include "core/template/template_compiler.hpp"

namespace sluice::testing {
namespace {

// NOLINTBEGIN(concurrency-mt-unsafe): no other thread is running
void set_secret(const std::string& value) {
  ::setenv("SLUICE_SECRET_TRIAL", value.c_str(), 1);
  remember_secret_variables();
}
// NOLINTEND(concurrency-mt-unsafe)

TEST_CASE("a secret is masked however it is escaped") {
  set_secret("Zq9\\TOP'SE\"CR}ET\n7");
  const std::string spelled = GENERATE("Zq9\\TOP'SE\"CR}ET\n7", "Zq9\\\\TOP''SE\"CR}ET\n7", "Zq9\\TOP'SE\"\"CR}}ET 7",
                                       R"(Zq9\\\\TOP\'SE\"CR}ET\n7)", "Zq9\\\\\\\\TOP''''SE\"CR}ET\r\n7");
  CHECK(scrub("select '" + spelled + "' as salt") == "select '*****' as salt");
}

TEST_CASE("an error shows no piece of a secret, and other text keeps its words") {
  set_secret("Xk2-Pepper-Größe-91");
  CHECK(scrub_excerpt("near 'Xk2-Pepp' at line 1") == "near '*****' at line 1");
  CHECK(scrub_excerpt("column \"pepper\" does not exist") == "column \"*****\" does not exist");
  CHECK(scrub_excerpt("LINE 1: ...e-91', 'Xk2...") == "LINE 1: *****', '*****");
  CHECK(scrub_excerpt("Pepper-Grü") == "*****");
  CHECK(scrub("model pepper") == "model pepper");
}

TEST_CASE("a view cannot use a secret, however it arrives") {
  set_secret("Vw4-mustard");
  const std::string tag = GENERATE("env_var('SLUICE_SECRET_TRIAL')", "var('salt')");
  const Evaluator evaluator{{Setting::Kind::table}, parse_variables("salt=a-Vw4-mustard")};
  const auto compile = [&](TemplateRole role) {
    References references;
    compile_template(parse_template(formatted("select '{{{{ {} }}}}'", tag), {"m.sql", 1}), {&evaluator, "m", role},
                     references);
  };
  CHECK_NOTHROW(compile(TemplateRole::model));
  CHECK_THROWS_AS(compile(TemplateRole::view), ConfigError);
}

}  // namespace
}  // namespace sluice::testing
