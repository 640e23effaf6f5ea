#pragma once

#include <csignal>
#include <optional>
#include <string>

#include "client/commands/overview/frame.h"
#include "client/steps/terminal.h"

namespace allot::top {

// Some terminals state no size.
Canvas terminal_canvas();

// The terminal's other screen, with its keys and signals. The terminal is as it was once this is gone.
class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  void show(Picture picture);
  // Under the last picture, until the next.
  void complain(std::string complaint);

  // Both follow keys and resizes meanwhile, and end early once the user has left.
  void pause(Duration span);
  bool await_readable(int fd, Duration timeout);
  [[nodiscard]] bool left() const { return left_; }

 private:
  void wait(std::optional<Time> deadline);
  void press(char key);
  void paint() const;

  SignalMaskKeeper mask_;
  EventLoop loop_;
  SignalWatch signals_;
  RawTerminal raw_;
  StandardInput keys_{loop_};
  std::optional<Picture> picture_;
  std::string complaint_;
  Pane pane_ = Pane::all;
  bool left_ = false;
};

}  // namespace allot::top
