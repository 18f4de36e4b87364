suites += {
  'io': files(
  ),
}
