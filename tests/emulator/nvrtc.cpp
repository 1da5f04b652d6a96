// A stand-in NVRTC. g++ builds the source, with the twins in place of ptx.cuh, and the "cubin" is the library's path.
// In a process that has AddressSanitizer loaded, the kernels are instrumented.
#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <sstream>
#include <string>

namespace {

namespace fs = std::filesystem;

enum Result { SUCCESS = 0, COMPILATION = 6 };

struct Program {
    std::map<std::string, std::string> files;
    std::string name, log, library;
};

// An EXPORT_KERNEL for each line that starts `KERNEL(bounds) name(`.
std::string exports(const std::string& source) {
    std::istringstream lines(source);
    std::string found, opening = "KERNEL(";
    for (std::string line; std::getline(lines, line);) {
        if (!line.starts_with(opening)) continue;
        const size_t close = line.find(") "), name = close + 2;
        found += "\nEXPORT_KERNEL(" + line.substr(name, line.find('(', name) - name) + ", " +
                 line.substr(opening.size(), close - opening.size()) + ")";
    }
    return found + "\n";
}

// Builds in a folder of its own and then renames it, since other processes may be building the same.
bool build(Program& program, const std::string& command, const fs::path& folder) {
    const fs::path draft = folder.string() + "." + std::to_string(gettid());
    fs::create_directories(draft);
    for (const auto& [name, text] : program.files) std::ofstream(draft / name) << text;
    const bool built = std::system(("cd '" + draft.string() + "' && " + command + " 2> log").c_str()) == 0;
    std::getline(std::ifstream(draft / "log"), program.log, '\0');
    std::error_code lost_the_race;
    if (built) fs::rename(draft, folder, lost_the_race);
    fs::remove_all(draft);
    return built;
}

Result size_of(const std::string& text, size_t* size) { return *size = text.size() + 1, SUCCESS; }

}  // namespace

extern "C" {

Result nvrtcVersion(int* major, int* minor) { return *major = VERSION, *minor = 0, SUCCESS; }

Result nvrtcCreateProgram(Program** made, const char* source, const char* name, int count, const char* const* headers,
                          const char* const* header_names) {
    Program& program = *(*made = new Program{{{name, source + exports(source)}}, name, "", ""});
    for (int i = 0; i < count; ++i) program.files[header_names[i]] = headers[i];
    program.files.erase("ptx.cuh");
    return SUCCESS;
}

Result nvrtcCompileProgram(Program* program, int count, const char* const* options) {
    std::string command = "env -u LD_PRELOAD g++ -shared -fPIC -fvisibility=hidden -fno-strict-aliasing"
                          " -I'" SOURCE_FOLDER "/device' -include builtins.h";
    const bool sanitize = dlsym(RTLD_DEFAULT, "__asan_init");
    command += sanitize ? " -O1 -g1 -fsanitize=address,alignment,bounds -fno-sanitize-recover=all" : " -O2";
    // This flavour has no library of its own, and leaves its hooks to traffic.cpp.
    if (!sanitize && std::getenv("EMULATOR_TRAFFIC"))
        command += " -fsanitize=kernel-address --param asan-instrumentation-with-call-threshold=0";
    for (int i = 0; i < count; ++i) {
        const std::string option = options[i];
        if (!option.starts_with("-arch")) command += option == "-lineinfo" ? " -g1" : " '" + option + "'";
    }
    command += " -x c++ " + program->name + " -L'" BUILD_FOLDER "' -lcuda -o kernels.so";

    std::string inputs = command;
    for (const auto& [name, text] : program->files) inputs += name + text;
    const fs::path folder = fs::path(BUILD_FOLDER) / "kernels" / std::to_string(std::hash<std::string>()(inputs));
    program->library = folder / "kernels.so";
    return fs::exists(program->library) || build(*program, command, folder) ? SUCCESS : COMPILATION;
}

Result nvrtcGetCUBINSize(Program* program, size_t* size) { return size_of(program->library, size); }
Result nvrtcGetCUBIN(Program* program, char* cubin) { return std::strcpy(cubin, program->library.c_str()), SUCCESS; }
Result nvrtcGetProgramLogSize(Program* program, size_t* size) { return size_of(program->log, size); }
Result nvrtcGetProgramLog(Program* program, char* log) { return std::strcpy(log, program->log.c_str()), SUCCESS; }
Result nvrtcDestroyProgram(Program** program) { return delete *program, SUCCESS; }

}  // extern "C"
