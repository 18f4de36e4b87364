suites += {
  'sim': files(
  ),
}
