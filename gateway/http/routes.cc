#include "gateway/http/routes.h"

#include "base/file.h"
#include "gateway/directory/access.h"
#include "gateway/http/json_api.h"

namespace smgate::gateway::http {
namespace {

namespace fs = std::filesystem;

constexpr size_t kShortestMetricsToken = 16;

constexpr std::array<std::pair<const char*, const char*>, 6> kGuards{{
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Opener-Policy", "same-origin"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Frame-Options", "DENY"},
}};

constexpr std::array<std::pair<std::string_view, const char*>, 6> kFileTypes{{
    {".html", "text/html; charset=utf-8"},
    {".js", "text/javascript; charset=utf-8"},
    {".css", "text/css; charset=utf-8"},
    {".txt", "text/plain; charset=utf-8"},
    {".svg", "image/svg+xml"},
    {".png", "image/png"},
}};

constexpr const char* kNoConsole =
    "smgate is running, but its console is not beside it.\n"
    "Run `tools/setup.sh console`, then `cmake --preset release && cmake --build build --target "
    "console`,\nand reload this page.\n\n"
    "smgate 正在运行，但未找到控制台文件。请运行上述命令后刷新本页。\n";

bool is_made_of(std::string_view text, std::string_view punctuation) {
  return !text.empty() && std::ranges::all_of(text, [&](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') ||
           punctuation.find(c) != punctuation.npos;
  });
}

Result<std::vector<fs::path>> console_folders(const Config::Console& settings) {
  std::error_code error;
  if (!settings.files.empty()) {
    if (fs::is_directory(settings.files, error)) return std::vector{settings.files};
    return kBadConfig("console.files, " + settings.files.string() + ", is not a folder.");
  }
  const fs::path beside = this_program().parent_path();
  return std::vector{beside / "console", beside.parent_path() / "share/smgate/console"};
}

Result<std::string> metrics_token(const Config::Console& settings) {
  if (settings.metrics_token_file.empty()) return std::string();
  SMGATE_ASSIGN(Bytes token, read_trimmed_file(settings.metrics_token_file));
  if (token.size() >= kShortestMetricsToken && is_made_of(token, "-._~+/=")) return token;
  return kBadConfig(settings.metrics_token_file.string() +
                    " must hold a token of at least 16 letters and digits, as `openssl rand -hex "
                    "16` prints.");
}

struct Router {
  AdminApi& api;
  const Monitor& monitor;
  std::vector<fs::path> folders;
  std::string token;

  void operator()(Request request, Reply reply) const {
    Reply guarded = [reply = std::move(reply)](Response response) {
      response.headers.insert(kGuards.begin(), kGuards.end());
      reply(std::move(response));
    };
    if (request.over_tls && request.path.starts_with(kApiPath)) {
      return serve_json(api, std::move(request), std::move(guarded));
    }
    guarded(answer(request));
  }

  Response answer(const Request& request) const {
    const bool reads = request.method == "GET" || request.method == "HEAD";
    if (reads && request.path == "/healthz") return {200, "ok\n"};
    if (reads && request.path == "/readyz") return readiness();
    if (!request.over_tls) return to_https(request, reads);
    if (!reads) {
      return {
          .status = 405, .body = "Only /api/ takes a POST.\n", .headers{{"Allow", "GET, HEAD"}}};
    }
    if (request.path == "/metrics") return metrics(request);
    return file(request.path == "/" ? "/index.html" : request.path);
  }

  /// Anyone may ask, so it gives the reason without the sentence, which may name a path or a host.
  Response readiness() const {
    const Status ready = monitor.readiness();
    return ready ? Response{200, "ready\n"} : Response{503, ready.error().reason + "\n"};
  }

  static Response to_https(const Request& request, bool reads) {
    Response response{400, "This address speaks TLS: use https://.\n"};
    const std::string host(request.header("host"));
    if (reads && is_made_of(host, "-._:[]") && request.path.starts_with('/') &&
        is_made_of(request.path, "-._/")) {
      response.status = 307;
      response.headers["Location"] = "https://" + host + request.path;
    }
    return response;
  }

  Response metrics(const Request& request) const {
    if (!token.empty() &&
        !equal_in_constant_time(bearer_token(request.header("authorization")), token)) {
      return {.status = 401,
              .body = "Send the text of console.metrics_token_file as a bearer token.\n",
              .headers{{"WWW-Authenticate", "Bearer"}}};
    }
    const bool proxied =
        request.headers.contains("forwarded") || request.headers.contains("x-forwarded-for");
    if (token.empty() && (proxied || !request.from_loopback)) {
      return {403, "To read this from another machine, set console.metrics_token_file.\n"};
    }
    return {200, monitor.prometheus(), "text/plain; version=0.0.4; charset=utf-8"};
  }

  /// The console's folder is flat, so a name with no slash in it cannot lead outside.
  Response file(std::string_view path) const {
    const std::string_view name = path.substr(std::min<size_t>(path.size(), 1));
    const auto* type = std::ranges::find_if(
        kFileTypes, [&](const auto& one) { return name.ends_with(one.first); });
    if (type != kFileTypes.end() && is_made_of(name, "-._") && !name.starts_with('.')) {
      for (const fs::path& folder : folders) {
        Result<Bytes> content = read_file(folder / name);
        if (content) return {200, *std::move(content), type->second};
      }
    }
    return {404, name == "index.html" ? kNoConsole : "There is no such page.\n"};
  }
};

}  // namespace

Status check_settings(const Config::Console& settings) {
  SMGATE_TRY(console_folders(settings));
  SMGATE_TRY(metrics_token(settings));
  return {};
}

Result<Handler> routes(const Config::Console& settings, AdminApi& api, const Monitor& monitor) {
  SMGATE_ASSIGN(std::vector<fs::path> folders, console_folders(settings));
  SMGATE_ASSIGN(std::string token, metrics_token(settings));
  return Handler(Router{api, monitor, std::move(folders), std::move(token)});
}

}  // namespace smgate::gateway::http
