// The test is that this program links. It gets every library of ours that runs as root, whole, and
// neither the code of userspace/sandboxed nor the parsing libraries that only that code may use.
int main() {
  return 0;
}
