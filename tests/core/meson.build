suites += {
  'core': files(
  ),
}
