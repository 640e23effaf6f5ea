#include "client/commands/overview/screen.h"

#include "client/output/console.h"
#include "common/system/host.h"
#include "common/system/stopwatch.h"
#include "common/text/strings.h"

namespace allot::top {
namespace {

constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l";  // and hide the cursor
constexpr std::string_view leave_screen = "\x1b[?25h\x1b[?1049l";
constexpr std::string_view pane_keys = "ansrwe";     // in the order of Pane
constexpr std::string_view leaving_keys = "qQ\3\4";  // with Ctrl-C and Ctrl-D
constexpr std::string_view key_legend = "a all  n nodes  s shares  r running  w waiting  e ended  q quit";

}  // namespace

Screen::Screen()
    : signals_(loop_, {SIGWINCH, SIGCONT, SIGINT, SIGTERM, SIGHUP, SIGQUIT}, [this](int signal) {
        if (signal == SIGWINCH || signal == SIGCONT) {
          paint();
        } else {
          left_ = true;
        }
      }) {
  print_text(enter_screen);
  paint();
}

Screen::~Screen() {
  print_text(leave_screen);
  flush_output();
}

void Screen::show(Picture picture) {
  picture_ = std::move(picture);
  complaint_.clear();
  paint();
}

void Screen::complain(std::string complaint) {
  complaint_ = std::move(complaint);
  paint();
}

void Screen::pause(Duration span) {
  for (const Stopwatch paused; !left_ && paused.elapsed() < span;) {
    wait(wall_clock() + span - paused.elapsed());
  }
}

bool Screen::await_readable(int fd, Duration timeout) {
  bool readable = false;
  const auto watch = loop_.watch(fd, [&] { readable = true; });
  for (const Stopwatch waited; !left_ && !readable && waited.elapsed() < timeout;) {
    wait(wall_clock() + timeout - waited.elapsed());
  }
  return readable;
}

void Screen::wait(std::optional<Time> deadline) {
  loop_.wait(sooner(deadline, keys_.expect(true, wall_clock())));
  for (const char key : keys_.read(wall_clock()).value_or("")) {
    press(key);
  }
}

void Screen::press(char key) {
  if (leaving_keys.contains(key)) {
    left_ = true;
    return;
  }
  if (pane_keys.contains(key)) {
    pane_ = static_cast<Pane>(pane_keys.find(key));
  }
  paint();
}

// Each line is overwritten where it stands, since clearing the screen would flicker.
void Screen::paint() const {
  const Canvas canvas = terminal_canvas();
  std::vector<std::string> lines;
  if (picture_) {
    lines = draw(*picture_, pane_, {canvas.rows - 1, canvas.columns});
  }
  lines.resize(canvas.rows - 1);
  lines.push_back(
      fitted(complaint_.empty() ? painted(key_legend, Colour::faint) : painted(printable(complaint_), Colour::red),
             canvas.columns));
  std::string text;
  for (std::size_t row = 0; row < lines.size(); ++row) {
    text += fmt::format("\x1b[{};1H\x1b[K{}", row + 1, lines[row]);
  }
  print_text(text);
  flush_output();
}

Canvas terminal_canvas() {
  const steps::Resize size = window_size();
  return size.rows > 0 && size.columns > 0 ? Canvas{size.rows, size.columns} : Canvas{24, 80};
}

}  // namespace allot::top
