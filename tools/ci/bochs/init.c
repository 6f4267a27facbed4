// The guest's only process. It probes GFNI, runs the engine's check program, and powers off.

#include <stdio.h>
#include <sys/reboot.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

// Zero through the identity matrix, which is zero on any real CPU.
static int gfni_of_zero(void) {
  int result = 0;
  __asm__(
      "movq %1, %%xmm1\n pxor %%xmm0, %%xmm0\n gf2p8affineqb $0, %%xmm1, %%xmm0\n movd %%xmm0, %0"
      : "=r"(result)
      : "r"(0x0102040810204080)
      : "xmm0", "xmm1");
  return result;
}

int main(void) {
  printf("guest: GFNI is %s\n", gfni_of_zero() == 0 ? "sound" : "complemented");
  fflush(stdout);
  if (fork() == 0) {
    execl("/smgate-engine-check", "smgate-engine-check", "/vectors", (char*)NULL);
    _exit(127);
  }
  int status = -1;
  wait(&status);
  printf("guest: the check ended with status %d.\n", status);
  fflush(stdout);
  tcdrain(STDOUT_FILENO);
  return reboot(RB_POWER_OFF);
}
