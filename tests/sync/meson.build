suites += {
  'sync': files(
  ),
}
