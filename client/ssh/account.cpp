// Preloaded into the sshd that `allot ssh-server` starts, which runs as the job's owner and can become nobody else.
// OpenSSH has no setting for a connection that is trusted already, but it lets an account without a password in. So
// here every name is such an account: the process's own, as USER, HOME and SHELL describe it. A laptop then needs
// neither a key nor the owner's name.

#include <grp.h>
#include <pwd.h>
#include <shadow.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

extern "C" passwd* getpwnam(const char* name) {
  static passwd entry;
  static std::array<char, 4096> texts;
  if (std::strcmp(name, "sshd") == 0) {  // to which root's sshd drops before a login
    passwd* found = nullptr;
    ::getpwnam_r(name, &entry, texts.data(), texts.size(), &found);
    return found;
  }
  static char nothing = '\0';
  entry = {.pw_name = std::getenv("USER"),
           .pw_passwd = &nothing,
           .pw_uid = ::getuid(),
           .pw_gid = ::getgid(),
           .pw_gecos = &nothing,
           .pw_dir = std::getenv("HOME"),
           .pw_shell = std::getenv("SHELL")};
  return &entry;
}

extern "C" spwd* getspnam(const char* /*name*/) { return nullptr; }

// sshd would give a terminal to the group tty, which only root may do. Without one it keeps it private.
extern "C" group* getgrnam(const char* /*name*/) { return nullptr; }
